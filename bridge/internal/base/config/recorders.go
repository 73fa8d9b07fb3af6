package config

import (
	"crypto/sha256"
	"fmt"

	"github.com/ebrgate/ebrgate/bridge/internal/core/gate"
	"github.com/ebrgate/ebrgate/gg"
)

// recorders reads the names that a gate gives its recorders, at all targets or at one.
func (l *loader) recorders(g *Gate, s *section, targets []*section) {
	everywhere := s.text("recorder").or(l.vars.Recorder)
	for i, keys := range targets {
		name := keys.text("recorder")
		if !name.given() {
			name = everywhere
		}
		if g.Mode != gate.Fenced || !name.given() {
			continue
		}
		t := &g.Path.Targets[i]
		t.Recorder = l.process("the recorder of gate "+string(g.Name), t.Deployment, gg.Replicat, name)
	}
}

// nameRecorders names the other recorders once every name of the user's is known, so that a default never collides.
func (l *loader) nameRecorders() {
	for _, g := range l.Gates {
		for i := range g.Path.Targets {
			t := &g.Path.Targets[i]
			for attempt := 0; g.Mode == gate.Fenced && t.Recorder.Name == ""; attempt++ {
				name := recorderName(t.Replicat.Name, attempt)
				thing := uniqueThing("process", name, scopeName("deployment", t.Deployment))
				if _, taken := l.firstUses[thing]; !taken {
					t.Recorder, l.firstUses[thing] = gg.Process{Kind: gg.Replicat, Name: name}, firstUse{}
				}
			}
		}
	}
}

// recorderName is the held Replicat's name and a K, for keys. If that is too long or is taken,
// letters from a digest end it. It never ends in a digit, which would make report files collide.
func recorderName(held string, attempt int) string {
	const longest = 8
	if attempt == 0 && len(held) < longest {
		return held + "K"
	}
	name := fmt.Appendf(nil, "%.2sK", held)
	digest := sha256.Sum256(fmt.Append(nil, held, " ", attempt))
	for _, b := range digest[:longest-len(name)] {
		name = append(name, 'A'+b%26)
	}
	return string(name)
}
