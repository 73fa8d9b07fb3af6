// Command ebrgate holds an installer's changes during an online Oracle upgrade,
// and releases or discards them through GoldenGate.
package main

import (
	"os"

	"github.com/ebrgate/ebrgate/bridge/cli"
)

func main() { os.Exit(cli.Main()) }
