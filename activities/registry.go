package activities

// kinds lists every task type that runs on a worker.
var kinds = []kind{
	define("shell", "Runs a script under bash -eo pipefail, or under the interpreter on its #! line.", planShell),
	define("command", "Runs a program with arguments, and no shell.", planCommand),
	define("python", "Runs a Python script, or a file with arguments.", planPython),
	define("fail", "Fails with this message.", planFail),
	define("http", "Makes an HTTP request, and checks the response.", planHTTP),
	define("sql", "Runs SQL on a database, in one transaction.", planSQL),
	define("procedure", "Calls a stored procedure, with IN and OUT arguments.", planProcedure),
	define("check", "Checks the quality of a table, inside its database.", planCheck),
	define("spark", "Runs a Spark application, or Spark SQL.", planSpark),
	define("hive", "Runs HiveQL through hive or beeline.", planHive),
	define("flink", "Runs a Flink job, or Flink SQL.", planFlink),
	define("mapreduce", "Runs a Hadoop JAR.", planMapReduce),
	define("datax", "Copies data with DataX.", planDataX),
	define("sqoop", "Copies data between a database and Hadoop with Sqoop.", planSqoop),
	define("seatunnel", "Copies data with SeaTunnel.", planSeaTunnel),
	define("mlflow", "Runs an MLflow project.", planMLflow),
	define("informatica", "Runs a PowerCenter workflow through pmcmd.", planInformatica),
	define("cmd", "Runs a batch script on a Windows worker.", planCmd),
	define("wait_file", "Waits for a file, on the worker or over SSH.", planWaitFile).polled(),
	define("wait_sql", "Waits for a query to give a true result.", planWaitSQL).polled(),
	define("wait_shell", "Waits for a script to exit with 0.", planWaitShell).polled(),
	define("wait_kafka", "Waits for a message in a Kafka topic.", planWaitKafka).polled(),
}
