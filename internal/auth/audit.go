package auth

import (
	"context"
	"fmt"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// Audit adds a request to the audit trail before the request is carried out, so that none can go unrecorded.
// The entry reaches the disk no later than whatever the request changes.
// The returned function adds the HTTP status of the answer, and what came of the request.
func (s *Service) Audit(ctx context.Context, actor, action, project, target string) (answered func(int, api.Effect), err error) {
	row := &models.Audit{Actor: actor, Action: action, Project: project, Target: target, Created: models.At(s.db.Now())}
	put := func(tx *models.Tx) error { return models.Put(tx, row) }
	if err := s.db.Store.WriteApart(ctx, put); err != nil {
		return nil, fmt.Errorf("write to the audit trail: %w", err)
	}
	answered = func(status int, effect api.Effect) {
		row.Status, row.Detail, row.Failed = status, effect.Detail, effect.Failed
		if err := s.db.Store.WriteApart(context.WithoutCancel(ctx), put); err != nil {
			s.log.Warn("an answer was not added to the audit trail", "action", action, "error", err)
		}
	}
	return answered, nil
}

// Audits lists the audit trail, newest first. An empty project or actor matches any.
func (s *Service) Audits(ctx context.Context, project, actor string, paging api.Paging) (api.List[api.Audit], error) {
	read := func(page models.Page) ([]models.Audit, error) {
		return s.db.Store.Read(ctx).Audits(models.Audit{Project: project, Actor: actor}, page)
	}
	return txn.List(paging, read, describeAudit)
}

func describeAudit(a *models.Audit) (entry api.Audit, id int64) {
	return api.Audit{
		At: a.Created.Time(), Actor: a.Actor, Action: a.Action, Project: a.Project, Target: a.Target, Status: a.Status,
		Effect: api.Effect{Detail: a.Detail, Failed: a.Failed},
	}, a.ID
}

// PruneAudits deletes the entries that are older than [Options.AuditRetention].
func (s *Service) PruneAudits(ctx context.Context) error {
	if s.auditRetention == 0 {
		return nil
	}
	return s.db.Write(ctx, func(tx txn.Tx) error {
		return tx.Rows.PruneAudits(models.At(tx.Now.Add(-s.auditRetention)))
	})
}
