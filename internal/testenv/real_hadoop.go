package testenv

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// YARN is a resource manager and a node manager, whose file system is this machine's.
type YARN struct {
	// Home has the clients yarn and hadoop, and OldHome the yarn of Hadoop 2.7. Conf has the cluster's settings.
	Home, OldHome, Conf string
	// Examples is the JAR of MapReduce's own programs.
	Examples string
}

// StartYARN starts a cluster for as long as the test lasts.
func StartYARN(t testing.TB) YARN {
	t.Helper()
	jars, java, dir := RealTool(t, "hadoop"), java17(t), t.TempDir()
	y := YARN{Home: dir, OldHome: filepath.Join(dir, "old"), Conf: filepath.Join(dir, "conf")}
	mapReduce := RealTool(t, "mapreduce") // the cluster's own JARs lack its application master
	y.Examples = filepath.Join(mapReduce, "hadoop-mapreduce-examples-3.4.2.jar")
	classPath := y.Conf + ":" + jars + "/*"
	manager, node := SteadyPort(t), SteadyPort(t)
	settings := []string{
		"yarn.resourcemanager.address=127.0.0.1:" + manager, "yarn.nodemanager.address=127.0.0.1:" + node,
		"yarn.nodemanager.local-dirs=" + dir + "/local", "yarn.nodemanager.log-dirs=" + dir + "/logs",
		"yarn.nodemanager.resource.memory-mb=6144", "yarn.scheduler.minimum-allocation-mb=128",
		"yarn.nodemanager.vmem-check-enabled=false", "yarn.nodemanager.pmem-check-enabled=false",
		"yarn.nodemanager.disk-health-checker.enable=false", "yarn.resourcemanager.am.max-attempts=1",
		"yarn.nodemanager.env-whitelist=JAVA_HOME,PATH,JAVA_TOOL_OPTIONS,SPARK_LOCAL_IP",
		"yarn.application.classpath=" + y.Conf,
	}
	for _, name := range []string{
		"resourcemanager.scheduler", "resourcemanager.resource-tracker", "resourcemanager.admin", "resourcemanager.webapp",
		"nodemanager.localizer", "nodemanager.webapp",
	} {
		settings = append(settings, "yarn."+name+".address=127.0.0.1:"+SteadyPort(t))
	}
	write(t, y.Conf, "yarn-site.xml", hadoopXML(settings...))
	write(t, y.Conf, "core-site.xml", hadoopXML("hadoop.tmp.dir="+dir+"/tmp"))
	write(t, y.Conf, "mapred-site.xml", hadoopXML(
		"mapreduce.framework.name=yarn", "yarn.app.mapreduce.am.staging-dir="+dir+"/staging", "mapreduce.application.classpath="+mapReduce+"/*",
		"yarn.app.mapreduce.am.env=JAVA_HOME="+RealTool(t, "java8"), "mapreduce.map.env=JAVA_HOME="+RealTool(t, "java8"),
		"mapreduce.job.ubertask.enable=true",
	))
	const queues = "yarn.scheduler.capacity."
	write(t, y.Conf, "capacity-scheduler.xml", hadoopXML(
		queues+"root.queues=default", queues+"root.default.capacity=100", queues+"maximum-am-resource-percent=1",
	))
	const client = "org.apache.hadoop.yarn.client.cli.ApplicationCLI"
	launcher(t, y.Home, "yarn", java, classPath, client)
	write(t, y.Home, "bin/hadoop", "#!/bin/sh", "shift", `exec "`+java+`" -cp "`+classPath+`" org.apache.hadoop.util.RunJar "$@"`)
	launcher(t, y.OldHome, "yarn", java8(t), y.Conf+":"+RealTool(t, "hadoop2")+"/*", client)

	server := []string{java8(t), "-cp", classPath}
	variables := []string{"SPARK_LOCAL_IP=127.0.0.1"}
	Daemon(t, variables, Listening(manager), append(server, "org.apache.hadoop.yarn.server.resourcemanager.ResourceManager")...)
	Daemon(t, variables, Listening(node), append(server, "org.apache.hadoop.yarn.server.nodemanager.NodeManager")...)
	return y
}

// Report gives what the cluster says of an application.
func (y YARN) Report(id string) string {
	report, _ := exec.Command(filepath.Join(y.Home, "bin", "yarn"), "application", "-status", id).CombinedOutput() // a failure is in there
	return string(report)
}

func java8(t testing.TB) string {
	t.Helper()
	return filepath.Join(RealTool(t, "java8"), "bin", "java")
}

// Sqoop gives the home of a Sqoop that runs its jobs in its own process.
func Sqoop(t testing.TB) string {
	t.Helper()
	home := t.TempDir()
	write(t, home, "conf/core-site.xml", hadoopXML("hadoop.tmp.dir="+home+"/tmp", "mapreduce.client.completion.pollinterval=100"))
	// Sqoop compiles a class for each table. Hadoop's own script would put that on the class path.
	classPath := strings.Join([]string{home + "/conf", RealTool(t, "sqoop") + "/*", RealTool(t, "hadoop2") + "/*", "."}, ":")
	launcher(t, home, "sqoop", java8(t), classPath, "org.apache.sqoop.Sqoop")
	return home
}

// Hive starts HiveServer2 for as long as the test lasts, and gives its ports for Thrift and for HTTP, whose path is cliservice.
func Hive(t testing.TB) (thrift, http string) {
	t.Helper()
	jars, err := filepath.Glob(RealTool(t, "hive") + "/*.jar")
	require.NoError(t, err)
	// Each of these is a second copy of what another JAR has.
	jars = slices.DeleteFunc(jars, regexp.MustCompile(`/(hadoop-client-api|slf4j-reload4j|reload4j)-`).MatchString)
	dir := t.TempDir()
	thrift, http = SteadyPort(t), SteadyPort(t)
	write(t, dir, "conf/hive-site.xml", hadoopXML(
		"hive.server2.transport.mode=all", "hive.server2.thrift.bind.host=127.0.0.1", "hive.server2.thrift.port="+thrift,
		"hive.server2.thrift.http.port="+http, "hive.server2.webui.port=0", "hive.server2.enable.doAs=false",
		"javax.jdo.option.ConnectionURL=jdbc:derby:memory:metastore;create=true", "datanucleus.schema.autoCreateAll=true",
		"hive.metastore.schema.verification=false", "hive.metastore.warehouse.dir="+dir+"/warehouse",
		"hive.exec.scratchdir="+dir+"/scratch", "hive.exec.local.scratchdir="+dir+"/local", "hadoop.tmp.dir="+dir+"/tmp",
		"hive.execution.engine=mr", "hive.exec.submitviachild=false", "hive.stats.autogather=false", "hive.stats.column.autogather=false",
		"hive.notification.event.poll.interval=0", "hive.scheduled.queries.executor.enabled=false",
		"hive.server2.max.start.attempts=1", "hive.cbo.enable=false",
		"hive.server2.materializedviews.registry.impl=DUMMY", "hive.query.results.cache.enabled=false",
	))
	ready := func() bool { return Listening(thrift)() && Listening(http)() }
	Daemon(
		t,
		nil,
		ready,
		java8(t),
		"-Djava.io.tmpdir="+dir, "-Dhive.root.logger=console",
		"-cp",
		dir+"/conf:"+strings.Join(jars, ":"),
		"org.apache.hive.service.server.HiveServer2",
	)
	return thrift, http
}
