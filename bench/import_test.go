package bench

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	tasktypes "github.com/tideway-dev/tideway/activities/tasks"
	"github.com/tideway-dev/tideway/internal/importer"
)

// BenchmarkImport reads, translates, validates and saves 1,000 workflows of ten
// tasks each, in every operation.
func BenchmarkImport(b *testing.B) {
	const workflows, tasks = 1000, 10
	var exports []string
	flow1, flow2 := fstest.MapFS{}, fstest.MapFS{"all.project": {Data: []byte("azkaban-flow-version: 2.0")}}
	for w := 1; w <= workflows; w++ {
		var definitions, relations []string
		nodes := "config: {region: eu}\nnodes:\n"
		for t := 1; t <= tasks; t++ {
			params := `"taskType": "SHELL", "taskParams": {"rawScript": "cd /data/${region}\n./load.sh $[yyyyMMdd-1] | tee log"}`
			if t%2 == 0 {
				params = `"taskType": "SQL", "taskParams": {"type": "MYSQL", "datasource": 1, "sqlType": "1", "sql": "insert into totals select day, sum(amount) from orders where region = ${region} group by day"}`
			}
			definitions = append(
				definitions,
				fmt.Sprintf(`{"code": %d, "name": "task%[1]d", "failRetryTimes": 2, "failRetryInterval": 1, %s}`, t, params),
			)
			relations = append(relations, fmt.Sprintf(`{"preTaskCode": %d, "postTaskCode": %d}`, t-1, t))
			parent := ""
			if t > 1 {
				parent = fmt.Sprintf("job%d_%d", w, t-1)
			}
			nodes += fmt.Sprintf(
				"  - name: job%d_%d\n    type: command\n    dependsOn: [%s]\n    config:\n      command: sh load.sh ${region}\n",
				w,
				t,
				parent,
			)
			flow1[fmt.Sprintf("flow%d/job%[1]d_%d.job", w, t)] = &fstest.MapFile{
				Data: []byte("type=command\nregion=eu\ncommand=sh load.sh ${region}\ndependencies=" + parent),
			}
		}
		flow2[fmt.Sprintf("flow%d.flow", w)] = &fstest.MapFile{Data: []byte(nodes)}
		exports = append(
			exports,
			fmt.Sprintf(`{"processDefinition": {"code": %d, "name": "workflow%[1]d", "globalParamList": [{"prop": "region", "value": "eu"}]},
			"schedule": {"crontab": "0 0 2 * * ? *", "timezoneId": "Asia/Shanghai"}, "taskDefinitionList": [%s], "processTaskRelationList": [%s]}`,
				w, strings.Join(definitions, ","), strings.Join(relations, ",")),
		)
	}
	for _, c := range []struct {
		name   string
		tool   importer.Tool
		source fstest.MapFS
	}{
		{"dolphinscheduler", importer.DolphinScheduler, fstest.MapFS{"export.json": {Data: []byte("[" + strings.Join(exports, ",") + "]")}}},
		{"azkaban-flow1", importer.Azkaban, flow1},
		{"azkaban-flow2", importer.Azkaban, flow2},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				result, err := importer.Import(c.tool, c.source, importer.Options{Kinds: tasktypes.Registry().Kinds()})
				require.NoError(b, err)
				require.Len(b, result.Pipelines, workflows)
				require.NotContains(b, result.Summary(), "not translated")
				require.NoError(b, result.Save(b.TempDir()))
			}
		})
	}
}
