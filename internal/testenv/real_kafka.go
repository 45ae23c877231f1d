package testenv

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// KafkaBroker has three listeners, each a host and a port.
type KafkaBroker struct {
	// SASL takes the user etl with the password secret, by PLAIN and SCRAM-SHA-512.
	Plain, SASL, TLS string
	// CertFile is the broker's certificate, which is its own authority. With KeyFile, it is also the only one that TLS takes from a client.
	CertFile, KeyFile string
}

// Kafka starts a broker for as long as the test lasts.
func Kafka(t testing.TB) KafkaBroker {
	t.Helper()
	classPath, java, dir := RealTool(t, "kafka")+"/*", java17(t), t.TempDir()
	run := func(args ...string) {
		output, err := exec.Command(args[0], args[1:]...).CombinedOutput()
		require.NoError(t, err, "%s", output)
	}
	last, controller := SteadyPort(t), "127.0.0.1:"+SteadyPort(t)
	b := KafkaBroker{
		Plain: "127.0.0.1:" + SteadyPort(t), SASL: "127.0.0.1:" + SteadyPort(t), TLS: "127.0.0.1:" + last,
		CertFile: filepath.Join(dir, "cert.pem"), KeyFile: filepath.Join(dir, "key.pem"),
	}
	run("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1",
		"-keyout", b.KeyFile, "-out", b.CertFile)
	run("sh", "-c", `cat "$1" "$2" >"$3"`, "sh", b.KeyFile, b.CertFile, dir+"/both.pem")
	listeners := "PLAINTEXT://" + b.Plain + ",SASL_PLAINTEXT://" + b.SASL + ",SSL://" + b.TLS
	const sasl, modules = "listener.name.sasl_plaintext.", ".sasl.jaas.config=org.apache.kafka.common.security."
	config := write(
		t,
		dir,
		"server.properties",
		"process.roles=broker,controller",
		"node.id=1",
		"controller.quorum.voters=1@"+controller,
		"controller.listener.names=CONTROLLER",
		"listeners="+listeners+",CONTROLLER://"+controller,
		"advertised.listeners="+listeners,
		"log.dirs="+dir+"/data",
		"listener.security.protocol.map=PLAINTEXT:PLAINTEXT,SASL_PLAINTEXT:SASL_PLAINTEXT,SSL:SSL,CONTROLLER:PLAINTEXT",
		"offsets.topic.replication.factor=1",
		"offsets.topic.num.partitions=1",
		"transaction.state.log.replication.factor=1",
		"transaction.state.log.min.isr=1",
		"transaction.state.log.num.partitions=1",
		"sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-512",
		sasl+"plain"+modules+`plain.PlainLoginModule required user_etl="secret";`,
		sasl+"scram-sha-512"+modules+"scram.ScramLoginModule required;",
		"ssl.keystore.type=PEM",
		"ssl.keystore.location="+dir+"/both.pem",
		"ssl.truststore.type=PEM",
		"ssl.truststore.location="+b.CertFile,
		"ssl.client.auth=required",
	)
	run(java, "-cp", classPath, "kafka.tools.StorageTool", "format", "-t", "AAAAAAAAAAAAAAAAAAAAAg", "-c", config,
		"--add-scram", "SCRAM-SHA-512=[name=etl,password=secret]")
	Daemon(t, nil, Listening(last), java, "-cp", classPath, "kafka.Kafka", config)
	return b
}
