// Mcpwalk is a terminal debugger for logging in to remote MCP servers.
package main

import (
	"os"

	"mcpwalk/cmd/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:], os.Stdin, os.Stdout, os.Stderr)) }
