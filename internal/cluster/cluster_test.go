package cluster_test

import (
	"context"
	"os"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"

	"github.com/tideway-dev/tideway/internal/cluster"
	"github.com/tideway-dev/tideway/internal/control"
	"github.com/tideway-dev/tideway/internal/control/controltest"
	"github.com/tideway-dev/tideway/internal/files"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
	"github.com/tideway-dev/tideway/workflows"
)

const noon = "2027-03-01T12:00:00Z"

// namespace stands in for Temporal. It remembers which workflows are open, and runs none.
type namespace struct {
	txn.NoEngine
	open sync.Map // *workflowpb.WorkflowExecutionInfo, by workflow id
}

func (n *namespace) ExecuteWorkflow(_ context.Context, o client.StartWorkflowOptions, _ any, _ ...any) (client.WorkflowRun, error) {
	memo := &commonpb.Memo{Fields: map[string]*commonpb.Payload{}}
	for key, value := range o.Memo {
		payload, err := converter.GetDefaultDataConverter().ToPayload(value)
		if err != nil {
			return nil, err
		}
		memo.Fields[key] = payload
	}
	execution := &commonpb.WorkflowExecution{WorkflowId: o.ID, RunId: txn.RandomID()}
	n.open.LoadOrStore(o.ID, &workflowpb.WorkflowExecutionInfo{
		Execution: execution, Memo: memo, Status: enumspb.WORKFLOW_EXECUTION_STATUS_RUNNING,
	})
	return nil, nil
}

func (n *namespace) DescribeWorkflowExecution(_ context.Context, id, _ string) (*workflowservice.DescribeWorkflowExecutionResponse, error) {
	info, ok := n.open.Load(id)
	if !ok {
		return nil, serviceerror.NewNotFound(id)
	}
	return &workflowservice.DescribeWorkflowExecutionResponse{WorkflowExecutionInfo: info.(*workflowpb.WorkflowExecutionInfo)}, nil
}

func (n *namespace) TerminateWorkflow(_ context.Context, id, _, _ string, _ ...any) error {
	n.open.Delete(id)
	return nil
}

func on(engine *namespace) controltest.Setting {
	return func(o *control.Options) { o.Temporal = engine }
}

// joined gives a server that has joined its database, and has a project with a pipeline and a secret.
func joined(t *testing.T, engine *namespace) *controltest.Server {
	s := controltest.New(t, noon, on(engine))
	require.NoError(t, s.Cluster.Join(t.Context(), cluster.JoinOptions{}))
	s.Apply("sales", controltest.Files{"p.pipeline.yaml": "tasks: [{name: a, noop: {}}]"})
	require.NoError(t, s.Projects.SetSecret(t.Context(), "sales", "password", "value"))
	return s
}

// restart gives a new server on the database of s, which has not joined yet.
func restart(s *controltest.Server, change controltest.Setting) *cluster.Service {
	options := s.Options
	change(&options)
	service, err := control.New(options)
	require.NoError(s.T, err)
	s.T.Cleanup(service.Close)
	return service.Cluster
}

func TestAServerWithOtherPartsJoinsOnlyByTakingOver(t *testing.T) {
	for says, change := range map[string]controltest.Setting{
		"this server's key":     func(o *control.Options) { o.Keys = []string{"another"} },
		"this server's storage": func(o *control.Options) { o.Blobs = files.Blobs{Dir: t.TempDir()} },
	} {
		server := restart(joined(t, &namespace{}), change)
		require.ErrorContains(t, server.Join(t.Context(), cluster.JoinOptions{}), says)
		require.NoError(t, server.Join(t.Context(), cluster.JoinOptions{TakeOver: true}))
		assert.NoError(t, server.Ready(t.Context()))
	}
}

func TestANewKeyJoinsBesideTheOldOne(t *testing.T) {
	server := restart(joined(t, &namespace{}), func(o *control.Options) { o.Keys = append([]string{"new"}, o.Keys...) })
	assert.NoError(t, server.Join(t.Context(), cluster.JoinOptions{}))
}

func TestANamespaceServesOneDatabase(t *testing.T) {
	engine := &namespace{}
	first, second := joined(t, engine), controltest.New(t, noon, on(engine))
	require.ErrorContains(t, second.Cluster.Join(t.Context(), cluster.JoinOptions{}), "belongs to another database")
	require.NoError(t, first.Cluster.CheckEngine(t.Context()))

	require.NoError(t, second.Cluster.Join(t.Context(), cluster.JoinOptions{TakeOver: true}))
	assert.ErrorContains(t, first.Cluster.CheckEngine(t.Context()), "belongs to another database")
}

func TestAServerIsNotReadyWhileItsPartsAreNotTheDatabases(t *testing.T) {
	engine := &namespace{}
	s := joined(t, engine)
	require.NoError(t, s.Cluster.Ready(t.Context()))

	engine.open.Clear()
	require.ErrorContains(t, s.Cluster.Ready(t.Context()), "another engine")
	require.NoError(t, s.Cluster.CheckEngine(t.Context()))
	require.NoError(t, s.Cluster.Ready(t.Context()))

	require.NoError(t, os.RemoveAll(s.Options.Blobs.Dir))
	assert.ErrorContains(t, s.Cluster.Ready(t.Context()), "storage")
}

func TestWorkflowsOfAnEarlierReleaseAreEndedOnce(t *testing.T) {
	engine := &namespace{}
	s := joined(t, engine)
	alertID := workflows.AlertID(1)
	survivesARestart := func() bool {
		_, err := engine.ExecuteWorkflow(t.Context(), txn.WorkflowOptions(alertID), nil)
		require.NoError(t, err)
		require.NoError(t, restart(s, on(engine)).Join(t.Context(), cluster.JoinOptions{}))
		_, open := engine.open.Load(alertID)
		return open
	}
	s.Write(func(tx txn.Tx) error {
		return models.Put(tx.Rows, &models.Alert{ID: 1, Project: "sales", State: "pending"})
	})
	assert.True(t, survivesARestart())

	s.Write(func(tx txn.Tx) error {
		row, err := tx.Rows.Installation()
		if err != nil {
			return err
		}
		row.WorkflowsVersion--
		return models.Put(tx.Rows, row)
	})
	assert.False(t, survivesARestart())
	assert.True(t, survivesARestart())
}
