package resolve_test

import (
	"testing"

	"github.com/ebrgate/ebrgate/bridge/internal/core/gate"
	"github.com/ebrgate/ebrgate/bridge/internal/core/journal"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
	"github.com/ebrgate/ebrgate/bridge/internal/tool/resolve"
	"github.com/ebrgate/ebrgate/bridge/internal/tool/status"
	"github.com/ebrgate/ebrgate/events"
)

func TestKeepSaysWhatItDoesToOlderLeftoversThatAreResumed(t *testing.T) {
	state := testkit.Must(gate.Decode([]byte(`{"format": 2, "mode": "fenced", "stage": "idle", "rows": {"backlog": {"leftovers": [
		{"run": "A", "through": 100, "decision": "resumed"}, {"outsideRun": true, "through": 200}]}}}`)))
	keep := resolve.Decision{Shown: []status.Facts{{Record: journal.Record{State: state}}}, Resolution: events.Resolution{Action: events.Keep}}
	testkit.Contains(t, keep.Effect(), "the leftovers of run A are resumed", "they are kept too")
}
