package console_test

import (
	"bufio"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"testing"

	"github.com/ebrgate/ebrgate/bridge/internal/core/gate"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
	"github.com/ebrgate/ebrgate/events"
)

// TestInABrowser sets the scene for .ci/console.mjs, and changes it on each cue that the script prints.
func TestInABrowser(t *testing.T) {
	script := os.Getenv("EBRGATE_TEST_BROWSER_SCRIPT")
	if script == "" {
		t.Skip("run .ci/checks/console")
	}
	r := newRig(t)
	defer testkit.Must(r.bus.Attend("north"))()
	defer testkit.Must(r.bus.Attend("south"))()
	crew := r.join("north", "crew").hold("R0").end(gate.Discarding).settle(events.Discarded).hold("R1")
	r.join("south", "odd").hold(markup).block(marked())
	r.serve()
	addr := testkit.Must(url.Parse(r.console.URL())).Host
	cues := map[string]func(){
		"release": func() { crew.end(gate.Releasing).open() },
		"block":   func() { crew.block(conflict) },
		"grow": func() {
			for n := range 498 {
				r.join([]events.Deployment{"north", "south"}[n%2], events.Gate(fmt.Sprintf("app%03d", n)))
			}
		},
		"stop the bus":     r.nats.Stop,
		"start the bus":    r.nats.Resume,
		"stop the server":  func() { r.stop() },
		"start the server": func() { r.serve("EBRGATE_CONSOLE_ADDR", addr) },
	}

	node := exec.CommandContext(t.Context(), "node", script, "scenes", r.console.URL())
	node.Stderr = t.Output()
	done, asked := testkit.Must(node.StdinPipe()), bufio.NewScanner(testkit.Must(node.StdoutPipe()))
	testkit.OK(t, node.Start())
	for asked.Scan() {
		cues[asked.Text()]()
		fmt.Fprintln(done)
	}
	testkit.OK(t, node.Wait())
}
