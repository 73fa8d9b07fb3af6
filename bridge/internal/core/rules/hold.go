package rules

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ebrgate/ebrgate/gg"
)

// HeldReplicat returns what makes it unsafe to hold a run behind this Replicat:
// errors, and safety rules that cannot be seen. With none, it stays down until it
// is started, and if fenced it stops at barriers and fences.
func HeldReplicat(def gg.Definition, fenced bool) []Finding {
	p := ReadDefinition("", def)
	found := p.holds(anyoneElse, fenced)
	if fenced {
		found = append(found, p.unread(p.blindSpots())...)
	}
	return Sorted(found)
}

// InstallerExtract returns what makes it unsafe to hold a run that this Extract
// captures: errors, and safety rules that cannot be seen. With none, it takes the
// changes of user alone, and if fenced the gate's markers and barriers too. The
// user is spelt as in the database; if empty, it is the one that the filters name.
func InstallerExtract(def gg.Definition, gate, user string, fenced bool) []Finding {
	p := ReadDefinition("", def)
	if user == "" {
		user = p.inferUser(nil)
	}
	found := slices.Concat(p.isolates(gate, user, fenced), p.unread(p.blindSpots()))
	if s, ok := p.file.Last("IGNOREAPPLOPS", "GETAPPLOPS"); ok && s.Keyword == "IGNOREAPPLOPS" {
		found = append(found, p.at(s.Pos, Error, Desupported, "IGNOREAPPLOPS drops the installer's changes, which are then in neither trail", "remove IGNOREAPPLOPS"))
	}
	return Sorted(found)
}

func (p *Process) holds(gate string, fenced bool) []Finding {
	found := p.staysDown(fenced)
	if fenced {
		found = append(found, p.fenced(gate)...)
	}
	return found
}

func (p *Process) isolates(gate, user string, fenced bool) []Finding {
	found := slices.Concat(p.userIsolated(user), p.untaggedKept())
	if fenced {
		found = append(found, p.markersCaptured(gate, user)...)
	}
	return found
}

// staysDown checks that nothing but a call starts the held Replicat p. A file does not say.
func (p *Process) staysDown(fenced bool) []Finding {
	if p.live == nil {
		return nil
	}
	const fix = "give the Replicat a profile of its own, with autostart and autorestart off"
	effect := "apply a held run"
	if fenced {
		effect = "run without the release's SCN, which passes a barrier if a release had stopped beyond it"
	}
	autonomy := p.live.Effective
	if autonomy == nil {
		return []Finding{p.Finding(CannotVerify, AutoStart,
			"whether the Replicat starts by itself is not known ("+cmp.Or(p.live.Unresolved, "its profile was not read")+"); if it does, it will "+effect, fix)}
	}
	var on []string
	if autonomy.AutoStart {
		on = append(on, "autostart")
	}
	if autonomy.AutoRestart {
		on = append(on, "autorestart")
	}
	if on == nil {
		return nil
	}
	origin := "the Replicat"
	if autonomy.Profile != "" {
		origin = "the profile " + autonomy.Profile
	}
	return []Finding{p.Finding(Error, AutoStart, origin+" has "+strings.Join(on, " and ")+" on, so the Replicat can start by itself and "+effect, fix)}
}
