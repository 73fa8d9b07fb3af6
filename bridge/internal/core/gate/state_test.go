package gate_test

import (
	"bytes"
	"encoding/json"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ebrgate/ebrgate/bridge/internal/core/gate"
)

// The files in testdata are what format 1 stores, with every field set. They never change.
func TestFormat1OpensWhole(t *testing.T) {
	opensWhole[gate.State](t, "testdata/state-1.json")
	opensWhole[gate.Plan](t, "testdata/plan-1.json")
}

func opensWhole[T gate.State | gate.Plan](t *testing.T, file string) {
	t.Helper()
	stored, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	var value T
	if err := json.Unmarshal(stored, &value); err != nil {
		t.Fatal(err)
	}
	again, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(bytes.TrimSpace(stored)), string(again)); diff != "" {
		t.Errorf("%s (-stored +read):\n%s", file, diff)
	}
}
