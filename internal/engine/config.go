package engine

import (
	"fmt"
	"net"
	"strconv"
	"time"

	"go.temporal.io/server/common/authorization"
	"go.temporal.io/server/common/cluster"
	"go.temporal.io/server/common/config"
	dc "go.temporal.io/server/common/dynamicconfig"
	"go.temporal.io/server/common/membership/static"
	"go.temporal.io/server/common/metrics"
	"go.temporal.io/server/common/primitives"
	"go.temporal.io/server/common/testing/freeport"
	"go.temporal.io/server/temporal"
)

const (
	loopback    = "127.0.0.1"
	clusterName = "active"
)

type ports struct{ frontend, history, matching int }

// reservePorts finds ports that the system will not hand to anyone else for a while.
func reservePorts() (p ports, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("find a free port on %s: %v", loopback, cause)
		}
	}()
	return ports{freeport.MustGetFreePort(), freeport.MustGetFreePort(), freeport.MustGetFreePort()}, nil
}

func address(port int) string { return net.JoinHostPort(loopback, strconv.Itoa(port)) }

func (e *Engine) serverOptions(p ports) []temporal.ServerOption {
	var names []string
	services := map[string]config.Service{}
	// With static hosts a restarted server need not wait for its former self to be
	// declared dead. The worker service must be listed, though it does not run.
	hosts := map[primitives.ServiceName]static.Hosts{primitives.WorkerService: static.SingleLocalHost(address(0))}
	for name, port := range map[primitives.ServiceName]int{
		primitives.FrontendService: p.frontend,
		primitives.HistoryService:  p.history,
		primitives.MatchingService: p.matching,
	} {
		names = append(names, string(name))
		services[string(name)] = config.Service{RPC: config.RPC{GRPCPort: port, BindOnIP: loopback}}
		hosts[name] = static.SingleLocalHost(address(port))
	}
	return []temporal.ServerOption{
		temporal.WithConfig(&config.Config{
			Services:     services,
			PublicClient: config.PublicClient{HostPort: address(p.frontend)},
			Persistence: config.Persistence{
				DefaultStore:     "sqlite",
				VisibilityStore:  "sqlite",
				DataStores:       map[string]config.DataStore{"sqlite": {SQL: e.database.config}},
				NumHistoryShards: 1, // SQLite has one writer
			},
			ClusterMetadata: &cluster.Config{
				FailoverVersionIncrement: 10,
				MasterClusterName:        clusterName,
				CurrentClusterName:       clusterName,
				ClusterInformation: map[string]cluster.ClusterInformation{
					clusterName: {Enabled: true, InitialFailoverVersion: 1, RPCAddress: address(p.frontend)},
				},
			},
		}),
		temporal.ForServices(names),
		temporal.WithStaticHosts(hosts),
		temporal.WithDynamicConfigClient(settings()),
		temporal.WithTLSConfigFactory(e.identity),
		temporal.WithAuthorizer(authorization.NewNoopAuthorizer()), // the certificate is the permission
		temporal.WithChainedFrontendGrpcInterceptors(e.endOnClose),
		temporal.WithLogger(newServerLogger(e.logger)),
		temporal.WithCustomMetricsHandler(metrics.NoopMetricsHandler),
	}
}

// settings fits a server that is made for a shared cluster to one machine. The
// limits on histories and payloads stay as they are, so that what runs here runs
// on any cluster.
func settings() dc.StaticClient {
	s := dc.StaticClient{
		dc.EnableServerVersionCheck.Key():      false, // it calls out
		dc.EnableParentClosePolicyWorker.Key(): false, // history does that work itself

		dc.EnableActivityEagerExecution.Key():          true,
		dc.EnableEagerWorkflowStart.Key():              true,
		dc.FrontendEnableUpdateWorkflowExecution.Key(): true,
		dc.WorkflowExecutionMaxInFlightUpdates.Key():   1000,
		dc.MatchingEnableFairness.Key():                true,
		// Cancels and shutdowns reach a worker at once, not with its next heartbeat or poll.
		dc.EnableCancelActivityWorkerCommand.Key(): true,
		dc.WorkerCommandsEnabled.Key():             true,
		dc.EnableCancelWorkerPollsOnShutdown.Key(): true,

		dc.ExternalPayloadsEnabled.Key(): false, // we have none, and looking for them costs on every event

		// One partition keeps a queue in order, and spares the forwarding.
		dc.MatchingNumTaskqueueReadPartitions.Key():  1,
		dc.MatchingNumTaskqueueWritePartitions.Key(): 1,

		// By default each step waits for the next of 20 polls a second, a timer takes
		// at least a second, and so does a workflow that continues as new.
		dc.TransferProcessorMaxPollRPS.Key():    1000,
		dc.TimerProcessorMaxPollRPS.Key():       200,
		dc.TimerProcessorMaxTimeShift.Key():     20 * time.Millisecond,
		dc.WorkflowIdReuseMinimalInterval.Key(): time.Duration(0),

		// After a crash, whatever was not acknowledged is gone through again.
		dc.TransferProcessorUpdateAckInterval.Key():   5 * time.Second,
		dc.TimerProcessorUpdateAckInterval.Key():      5 * time.Second,
		dc.VisibilityProcessorUpdateAckInterval.Key(): 5 * time.Second,

		// They all queue for one connection, so more would only cost memory.
		dc.TransferProcessorSchedulerWorkerCount.Key():   64,
		dc.TimerProcessorSchedulerWorkerCount.Key():      32,
		dc.VisibilityProcessorSchedulerWorkerCount.Key(): 4,

		// By default an ended workflow stays in memory until newer ones crowd it out.
		// Entries go by age, so a live one is read again, which costs little.
		dc.HistoryCacheHostLevelMaxSize.Key(): 4096,
		dc.HistoryCacheTTL.Key():              5 * time.Minute,
		dc.HistoryCacheBackgroundEvict.Key(): dc.CacheBackgroundEvictSettings{
			Enabled:         true,
			LoopInterval:    30 * time.Second,
			MaxEntryPerCall: 1024,
		},
		dc.XDCCacheMaxSizeBytes.Key(): 0, // only replication reads it

		dc.NamespaceCacheRefreshInterval.Key(): time.Minute, // ours changes only as the engine starts

		// An ended workflow goes when its run does, however short the retention.
		dc.NamespaceMinRetentionLocal.Key():   time.Duration(0),
		dc.RetentionTimerJitterDuration.Key(): 10 * time.Second,
	}
	for _, limit := range []dc.GenericSetting{
		dc.FrontendRPS, dc.FrontendMaxNamespaceRPSPerInstance, dc.FrontendMaxNamespaceVisibilityRPSPerInstance,
		dc.FrontendMaxConcurrentLongRunningRequestsPerInstance, dc.HistoryRPS, dc.MatchingRPS,
		dc.FrontendPersistenceMaxQPS, dc.HistoryPersistenceMaxQPS, dc.MatchingPersistenceMaxQPS,
		dc.VisibilityPersistenceMaxReadQPS, dc.VisibilityPersistenceMaxWriteQPS,
	} {
		s[limit.Key()] = 1_000_000
	}
	for key, value := range s {
		s[key] = []dc.ConstrainedValue{{Value: value}} // given the same slice each time, the server caches its reading
	}
	return s
}
