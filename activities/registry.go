package activities

// kinds lists every task type that runs on a worker.
var kinds = []kind{
	define("shell", "Runs a script under bash -eo pipefail, or under the interpreter on its #! line.", planShell),
	define("command", "Runs a program with arguments, and no shell.", planCommand),
	define("python", "Runs a Python script, or a file with arguments.", planPython),
	define("http", "Makes an HTTP request, and checks the response.", planHTTP),
	define("sql", "Runs SQL on a database, in one transaction.", planSQL),
}
