package auth

import (
	"context"
	"strings"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// Audit enters a request in the trail before it is carried out, so that none can go unrecorded.
// The entry reaches the disk no later than whatever the request changes.
// The returned function adds how it was answered.
func (s *Service) Audit(ctx context.Context, actor, action, project, target string) (answered func(status int), err error) {
	clean := func(text string) string { return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", ""), "") }
	row := &models.Audit{Actor: clean(actor), Action: action, Project: clean(project), Target: clean(target), Created: models.At(s.db.Now())}
	put := func(tx *models.Tx) error { return models.Put(tx, row) }
	return func(status int) {
		row.Status = status
		if err := s.db.Store.WriteUnsynced(context.WithoutCancel(ctx), put); err != nil {
			s.log.Warn("an answer was not added to the audit trail", "action", action, "error", err)
		}
	}, s.db.Store.WriteUnsynced(ctx, put)
}

// Audits lists the trail, of one project or of all, newest first.
func (s *Service) Audits(ctx context.Context, project, actor string, paging api.Paging) (api.List[api.Audit], error) {
	return txn.List(paging, func(page models.Page) ([]models.Audit, error) {
		return s.db.Store.Read(ctx).Audits(models.Audit{Project: project, Actor: actor}, page)
	}, func(a *models.Audit) (api.Audit, int64) {
		return api.Audit{At: a.Created.Time(), Actor: a.Actor, Action: a.Action, Project: a.Project, Target: a.Target, Status: a.Status}, a.ID
	})
}

func (s *Service) PruneAudits(ctx context.Context) error {
	return s.db.Write(ctx, func(tx txn.Tx) error { return tx.Rows.PruneAudits(models.At(tx.Now.Add(-s.o.AuditRetention))) })
}
