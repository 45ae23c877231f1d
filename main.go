// Tideway is a data-pipeline orchestrator with Temporal embedded.
package main

import (
	"os"

	"github.com/tideway-dev/tideway/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:], os.Stdin, os.Stdout, os.Stderr)) }
