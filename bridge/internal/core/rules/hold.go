package rules

import (
	"cmp"
	"strings"

	"github.com/ebrgate/ebrgate/gg"
)

// HeldReplicat returns what makes it unsafe to hold a run behind this Replicat:
// errors, and safety rules that cannot be seen. With none, it stays down until it
// is started, and if fenced it stops at barriers and fences.
func HeldReplicat(def gg.Definition, fenced bool) []Finding {
	p := ReadDefinition("", def)
	p.checkHold(anyoneElse, fenced)
	if fenced {
		p.reportUnread(p.hidingProblems())
	}
	if p.checkParking(true); p.Parks() && !fenced {
		p.reportPlainParking()
	}
	return takeFindings(p)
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
	p.checkIsolation(gate, user, fenced)
	if p.CapturesWatermarks() {
		p.checkConvergingCapture(gate)
	}
	p.reportUnread(p.hidingProblems())
	if s, ok := p.file.Last("IGNOREAPPLOPS", "GETAPPLOPS"); ok && s.Keyword == "IGNOREAPPLOPS" {
		p.reportAt(s.Pos, Error, Desupported, "IGNOREAPPLOPS drops the installer's changes, which are then in neither trail", "remove IGNOREAPPLOPS")
	}
	return takeFindings(p)
}

func (p *Process) checkHold(gate string, fenced bool) {
	p.checkNoAutoStart(fenced)
	if fenced {
		p.checkFenceRules(gate)
	}
}

func (p *Process) checkIsolation(gate, user string, fenced bool) {
	p.checkUserIsolated(user)
	p.checkUntaggedKept()
	if fenced {
		p.checkMarkersCaptured(gate, user)
	}
}

// checkNoAutoStart checks that nothing but a call starts the held Replicat p. A parameter file does not show that.
func (p *Process) checkNoAutoStart(fenced bool) {
	if p.live == nil {
		return
	}
	const fix = "give the Replicat a profile of its own, with autostart and autorestart off"
	effect := "apply a held run"
	if fenced {
		effect = "run without the release's SCN, which passes a barrier if a release had stopped beyond it"
	}
	autonomy := p.live.Effective
	if autonomy == nil {
		p.report(CannotVerify, AutoStart,
			"whether the Replicat starts by itself is not known ("+cmp.Or(p.live.Unresolved, "its profile was not read")+"); if it does, it will "+effect, fix)
		return
	}
	var on []string
	if autonomy.AutoStart {
		on = append(on, "autostart")
	}
	if autonomy.AutoRestart {
		on = append(on, "autorestart")
	}
	if on == nil {
		return
	}
	origin := "the Replicat"
	if autonomy.Profile != "" {
		origin = "the profile " + autonomy.Profile
	}
	p.report(Error, AutoStart, origin+" has "+strings.Join(on, " and ")+" on, so the Replicat can start by itself and "+effect, fix)
}
