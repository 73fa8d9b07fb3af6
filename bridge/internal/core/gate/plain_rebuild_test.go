package gate_test

import (
	"testing"

	"github.com/ebrgate/ebrgate/bridge/internal/core/gate"
	"github.com/ebrgate/ebrgate/gg"
)

func TestNextTrail(t *testing.T) {
	used := []gg.Trail{{Name: "EK", Path: "north/"}, {Name: "el"}}
	for after, want := range map[string]string{"ei": "ej", "EI": "ej", "ej": "em", "ez": "e0", "e9": "fa", "z9": "aa"} {
		if got, _ := gate.NextTrail(after, used); got != want {
			t.Errorf("after %s comes %q, want %s", after, got, want)
		}
	}
}

func TestNextTrailGivesEveryOtherNameOnce(t *testing.T) {
	var used []gg.Trail
	for name, ok := "ei", true; ok; name, ok = gate.NextTrail(name, used) {
		if used = append(used, gg.Trail{Name: name}); used[len(used)-1].Validate() != nil || len(used) > 936 {
			t.Fatalf("name %d is %q", len(used), name)
		}
	}
	if len(used) != 936 {
		t.Errorf("%d names", len(used))
	}
}
