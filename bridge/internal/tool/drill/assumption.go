package drill

// An Assumption is something about GoldenGate that a fenced gate rests on.
type Assumption int

// The assumptions, in the order in which they are reported.
const (
	Markers Assumption = iota
	Barrier
	After
	AfterAbend
	Fence
	Proof
	Discard
	Conflicts
	assumptions
)

const releasesBlock = "Every release will block with nothing applied. No change leaks and none is lost, but no install reaches the target."

// descriptions gives each assumption's claim, and what its failure means for the user's data.
var descriptions = [assumptions]struct{ id, claim, stake string }{
	Markers: {"markers", "markers and barriers are captured",
		"The trail has no locks. Any start of the held Replicat applies all that is held, discarded runs included, and a release never ends. " +
			"Do not install through this gate. `ebrgate check` may show why."},
	Barrier: {"barrier", "a start without the SCN abends at the barrier",
		"A start by hand, by autostart or by a late call applies held and discarded runs to the target. " +
			"The gate is no safer than a plain one: only a stopped Replicat holds changes back."},
	After: {"after", "a start after the SCN passes the barrier without firing it", releasesBlock},
	AfterAbend: {"after-abend", "it does so from the abended state too",
		`The held Replicat is abended now, and stays so. ` + releasesBlock + ` "After a failed drill" in docs/drill.md says how to recreate it.`},
	Fence: {"fence", "the Replicat stops at the fence",
		"A release applies its run and goes on. Only the next barrier keeps it from later runs, and no release can be proved, so each one blocks."},
	Proof: {"report", "the report proves the release",
		"A release applies its run, but ebrgate cannot prove that, so each one blocks until an operator has checked the target and settled it."},
	Discard: {"discard", "a discarded run is skipped",
		"The next release may apply a rolled-back install to the target. Do not install through this gate."},
	Conflicts: {"conflicts", "the conflict rules are accepted",
		"The installer path cannot run with these rules, so no install reaches the target. " +
			"Without them, a release can overwrite the application's newer values with no error."},
}

// String is the assumption's stable id.
func (a Assumption) String() string { return descriptions[a].id }

// A Verdict is what a drill found of an assumption.
type Verdict int

// The verdicts.
const (
	NotTested Verdict = iota
	Confirmed
	Broken
)

func (v Verdict) String() string { return [...]string{"not tested", "confirmed", "BROKEN"}[v] }

// A Finding is a verdict with its grounds, which never quote GoldenGate or the database.
type Finding struct {
	Verdict  Verdict
	Evidence string
}

// Findings has one for each assumption.
type Findings [assumptions]Finding

// Count is the number of assumptions with a verdict.
func (f *Findings) Count(v Verdict) (n int) {
	for _, finding := range f {
		if finding.Verdict == v {
			n++
		}
	}
	return n
}

// confirm keeps the evidence that came first.
func (f *Findings) confirm(a Assumption, evidence string) {
	if f[a].Verdict == NotTested {
		f[a] = Finding{Confirmed, evidence}
	}
}

func (f *Findings) refute(a Assumption, evidence string) { f[a] = Finding{Broken, evidence} }
