package catalog_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/auth"
	"github.com/tideway-dev/tideway/internal/control"
	"github.com/tideway-dev/tideway/internal/control/controltest"
	"github.com/tideway-dev/tideway/internal/openlineage"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// post takes an event of a run, and gives what that run is recorded to have used, each as "address date".
func post(s *controltest.Server, kind, run, facets, outputs string) (used []string) {
	event := fmt.Sprintf(`{"eventType": %q, "eventTime": %q, "job": {"namespace": "spark", "name": "job"},
		"run": {"runId": %q, "facets": {%s}}, "outputs": [%s]}`, kind, s.Now().Format(time.RFC3339), run, facets, outputs)
	_, err := s.Catalog.TakeEvents(auth.WithCaller(s.T.Context(), &api.Caller{User: "admin", Admin: true}), []byte(event))
	require.NoError(s.T, err)
	s.Write(func(tx txn.Tx) error {
		uses, err := tx.Rows.RunUses("openlineage:" + run)
		for _, use := range uses {
			used = append(used, use.Use.Dataset.String()+" "+use.Date)
		}
		return err
	})
	return used
}

func TestOtherToolsNamesMeetOurs(t *testing.T) {
	s := controltest.New(t, now)
	s.Apply("x", controltest.Files{"p.pipeline.yaml": "tasks: [{name: t, shell: 'true', reads: ['hive://eu/ods.any']}]"})
	linked := func(namespace, name string) string {
		return `"hdfs://nn:8020", "name": "/warehouse/ods.db/orders/dt=2027-03-01", "facets": {"symlinks": {"identifiers": [` +
			`{"namespace": "` + namespace + `", "name": "` + name + `", "type": "TABLE"}]}}`
	}
	for i, c := range [][2]string{
		{linked("hive://hms.example:9083", "ods.Orders"), "hive://metastore/ods.orders"},
		{linked("hive://eu:9083", "ods.orders"), "hive://eu/ods.orders"},
		{linked("hdfs://nn:8020/warehouse", "spark_catalog.ods.orders"), "hive://metastore/ods.orders"},
		{linked("arn:aws:glue:eu-west-1:1", "table/ods/orders"), "hive://metastore/ods.orders"},
		{`"hive://us", "name": "ods.orders"`, "hive://us/ods.orders"},
		{`"s3a://lake", "name": "/raw/orders/"`, "s3://lake/raw/orders"},
		{`"sqlserver://ERP", "name": "erp.dbo.Orders"`, "mssql://erp:1433/erp.dbo.orders"},
		{`"abfs://gold@a.dfs.core.windows.net", "name": "/orders"`, "abfss://gold@a.dfs.core.windows.net/orders"},
	} {
		post(s, "START", fmt.Sprint(i), "", `{"namespace": `+c[0]+`}`)
		bare, _, _ := strings.Cut(c[0], `, "facets"`)
		assert.Equal(t, []string{c[1] + " 2027-03-02"}, post(s, "COMPLETE", fmt.Sprint(i), "", `{"namespace": `+bare+`}`))
	}
}

func TestAJobIsFiledUnderItsParentsDate(t *testing.T) {
	controltest.OnEachDatabase(t, now, func(t *testing.T, s *controltest.Server) {
		const output = `{"namespace": "s3://lake", "name": "orders"}`
		parent := func(run, job string) string {
			return `"parent": {"run": {"runId": "` + run + `"}, "job": {"namespace": "x", "name": "` + job + `"}}`
		}
		s.Apply("x", controltest.Files{"p.pipeline.yaml": oneTask})
		s.RunWith("x", "p", "2027-01-04", did("SELECT 1"))
		attempt := api.Ref{Run: s.RunWith("x", "p", "2027-01-05", did("SELECT 1")), Task: "t", Attempt: 1}
		post(s, "START", "application", parent(attempt.UUID(), "p.t"), "")
		assert.Equal(t, []string{"s3://lake/orders 2027-01-05"}, post(s, "COMPLETE", "insert", parent("application", "app"), output))

		post(s, "START", "airflow", `"nominalTime": {"nominalStartTime": "2026-12-24T00:00:00Z"}`, "")
		assert.Equal(t, []string{"s3://lake/orders 2026-12-24"}, post(s, "COMPLETE", "child", parent("airflow", "dag.task"), output))
		assert.Equal(t, []string{"s3://lake/orders 2027-03-02"}, post(s, "COMPLETE", "orphan", parent("unknown", "p.t"), output))
	})
}

func TestAnEventThatBreaksTheReceiverHoldsUpNoOther(t *testing.T) {
	var taken sync.Map
	var outage atomic.Int32
	outage.Store(5)
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); outage.Add(-1) >= 0 || string(body) == "poison" {
			w.WriteHeader(http.StatusInternalServerError)
		} else {
			taken.Store(string(body), true)
		}
	}))
	defer receiver.Close()
	sink, err := openlineage.Open(receiver.URL, "")
	require.NoError(t, err)
	s := controltest.New(t, now, func(o *control.Options) { o.OpenLineage = sink })
	for _, body := range []string{"first", "poison", "last"} {
		s.Write(func(tx txn.Tx) error { return models.Put(tx.Rows, &models.OutgoingEvent{Body: body}) })
	}
	go s.Catalog.ExportLineage()
	require.Eventually(t, func() bool {
		var waiting []models.OutgoingEvent
		s.Write(func(tx txn.Tx) (err error) {
			waiting, err = tx.Rows.NextOutgoingEvents(9)
			return err
		})
		return len(waiting) == 0
	}, time.Minute, 50*time.Millisecond)
	for _, body := range []string{"first", "last"} {
		_, arrived := taken.Load(body)
		assert.True(t, arrived, body)
	}
}
