// Package tasks holds the task types that run on workers. A type is a file of its
// name, or a few that begin with it, and a line in [Registry].
//
// The types share render.go and option_checks.go for their options; tool.go and job*.go to
// call a program, with cluster.go and yarn.go for a job that outlives it; and sql_*.go for databases.
//
// The package is exported for the binary's own use and is not an API.
package tasks

import "github.com/tideway-dev/tideway/activities"

// Registry holds every task type that runs on a worker.
func Registry() activities.Registry {
	return activities.NewRegistry(
		signIn,
		activities.Define("shell", "Runs a script under bash -eo pipefail, or under the interpreter on its #! line.", planShell),
		activities.Define("command", "Runs a program with arguments, and no shell.", planCommand),
		activities.Define("python", "Runs a Python script or file, or calls a function in it.", planPython),
		activities.Define("fail", "Fails with this message.", planFail).Failing(),
		activities.Define("http", "Makes an HTTP request, and checks the response.", planHTTP),
		activities.Define("sql", "Runs SQL on a database, in one transaction.", planSQL),
		activities.Define("procedure", "Calls a stored procedure, with IN and OUT arguments.", planProcedure),
		activities.Define("check", "Checks the quality of a table, inside its database.", planCheck),
		activities.Define("copy", "Copies rows from a database, files or an API to a table or a file.", planCopy),
		activities.Define("dbt", "Runs a dbt project, with each model and test as an item.", planDBT).WithNodes(),
		activities.Define("spark", "Runs a Spark application, or Spark SQL.", planSpark),
		activities.Define("hive", "Runs HiveQL through hive or beeline.", planHive),
		activities.Define("flink", "Runs a Flink job, or Flink SQL.", planFlink),
		activities.Define("mapreduce", "Runs a Hadoop JAR.", planMapReduce),
		activities.Define("datax", "Copies data with DataX.", planDataX),
		activities.Define("sqoop", "Copies data between a database and Hadoop with Sqoop.", planSqoop),
		activities.Define("seatunnel", "Copies data with SeaTunnel.", planSeaTunnel),
		activities.Define("mlflow", "Runs an MLflow project.", planMLflow),
		activities.Define("informatica", "Runs a PowerCenter workflow through pmcmd.", planInformatica),
		activities.Define("cmd", "Runs a batch script on a Windows worker.", planCmd),
		activities.Define("wait_file", "Waits for a file, on the worker, over SSH or in S3.", planWaitFile).Polled(),
		activities.Define("wait_sql", "Waits for a query to give a true result.", planWaitSQL).Polled(),
		activities.Define("wait_shell", "Waits for a script to exit with 0.", planWaitShell).Polled(),
		activities.Define("wait_kafka", "Waits for a message in a Kafka topic.", planWaitKafka).Polled(),
	)
}
