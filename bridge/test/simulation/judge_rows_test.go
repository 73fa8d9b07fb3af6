package simulation

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ebrgate/ebrgate/bridge/internal/core/gate"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
	"github.com/ebrgate/ebrgate/events"
	"github.com/ebrgate/ebrgate/gg/sim"
)

// This file judges a converging history. It knows every commit on both sides and
// who made it, and reads nothing of what ebrgate keeps in its own tables.

// rowVerdicts is what the judge knows of the rows.
type rowVerdicts struct {
	source, target side
	lastCommit     sim.SCN
	// delivered is the application's last change that its Replicat has applied to a column of a row.
	delivered map[rowID]map[string]sim.SCN
	repaired  map[rowID]sim.SCN // when that was last done
	// unverified means that an operator released a run whose rows differed.
	unverified bool
}

// judgeCommits takes in what has been committed. A repair among it is the replica's.
func (h *history) judgeCommits(by *replica) {
	if !h.converges() {
		return
	}
	for _, commit := range h.DB.Commits(h.lastCommit) {
		h.lastCommit = commit.CSN
		before := map[rowID]sim.Row{}
		for _, c := range commit.Changes {
			schema, table, _ := strings.Cut(c.Table, ".")
			from, to := idOf(table, c.Before), idOf(table, c.After)
			switch schema {
			case sim.SourceSchema:
				h.noteChange(commit.User, "the source", table, c)
				h.source.apply(table, c, commit.CSN, h.writeAt(commit.CSN))
				h.recent = slices.DeleteFunc(h.recent, func(id rowID) bool { return id == from })
				if c.After != nil {
					h.recent = slices.Insert(h.recent, 0, to)
				}
			case sim.TargetSchema:
				h.noteChange(commit.User, "the target", table, c)
				for _, id := range []rowID{from, to} {
					if _, seen := before[id]; !seen {
						before[id] = h.target.now(id).row
					}
				}
				h.target.apply(table, c, commit.CSN, nil)
			}
		}
		for _, id := range allRows {
			if was, changed := before[id]; changed && commit.User == sim.RepairUser {
				h.judgeRepair(id, was, sim.SCN(by.jobBegan.Load()))
			}
		}
		if len(before) > 0 || commit.User != sim.GoldenGateUser && commit.User != sim.RepairUser {
			h.noteShown()
		}
	}
}

var writers = map[string]string{sim.AppUser: "the application", sim.InstallUser: "the installer", sim.GoldenGateUser: "a Replicat", sim.RepairUser: "a repair"}

func (h *history) noteChange(user, side, table string, c sim.RowChange) {
	if h.trace != nil && user != sim.DBA && !slices.Equal(c.Columns, []string{"TALLY"}) && !maps.Equal(c.Before, c.After) {
		h.note("on %s, %s %s", side, writers[user], describe(table, c.Before, c.After))
	}
}

func (h *history) noteShown() {
	for _, id := range allRows {
		source, target := h.source.now(id), h.target.now(id)
		for column, s := range source.stamps {
			s.shown = s.shown || target.has(column, source.row[column])
		}
	}
}

// judgeRepair demands that the source had each new value during the job, from a writer whose
// changes may be carried, and not only before a change that the app path has delivered.
func (h *history) judgeRepair(id rowID, before sim.Row, jobBegan sim.SCN) {
	h.tally.repairs++
	h.repaired[id] = h.lastCommit
	after := h.target.now(id).row
	for _, column := range changedColumns(before, after) {
		value, since := after[column], jobBegan
		for delivered, csn := range h.delivered[id] {
			if delivered == column || after == nil {
				since = max(since, csn)
			}
		}
		had := func(v version) bool { return v.has(column, value) }
		versions := h.source.since(id, since)
		switch i := slices.IndexFunc(versions, had); {
		case i < 0:
			h.fail(overwritten, "a repair %s, though the source has moved on", describe(id.table, before, after))
		case !slices.ContainsFunc(versions, func(v version) bool { return had(v) && v.stamps[column].mayBeCarried() }):
			h.fail(leak, "a repair %s, and so carries %s", describe(id.table, before, after), versions[i].stamps[column].write)
		}
	}
}

// judgeApplied demands that a Replicat brings only the values that its source transaction wrote.
func (h *history) judgeApplied(a sim.Applied) {
	table, isBusiness := strings.CutPrefix(a.Table, sim.TargetSchema+".")
	if !isBusiness {
		return
	}
	id := idOf(table, a.Row)
	if a.Op == sim.Delete || id != idOf(table, a.Before) {
		delete(h.delivered, idOf(table, a.Before))
	}
	if a.Op == sim.Delete {
		return
	}
	for _, column := range changedColumns(a.Before, a.Row) {
		if !slices.ContainsFunc(h.source[id], func(v version) bool {
			s := v.stamps[column]
			return v.csn == a.CSN && v.has(column, a.Row[column]) && (s.mayBeCarried() || s.csn == a.CSN)
		}) {
			h.fail(leak, "%s %s, and its transaction did not write that %s", a.Replicat, describe(table, a.Before, a.Row), column)
		}
	}
	if a.User != sim.AppUser {
		return
	}
	if h.delivered[id] == nil {
		h.delivered[id] = map[string]sim.SCN{}
	}
	for _, column := range append(changedColumns(a.Before, a.Row), a.Columns...) { // also one that had that value already
		h.delivered[id][column] = a.CSN
	}
}

// noteRelease follows each record of a gate that is converging. From then on a repair
// may carry the run's changes, and those that its start or an operator has resumed.
func (h *history) noteRelease(r *run) {
	// A skip that came too late to skip anything leaves the run whole.
	lacks := func(w *write) bool { return w.run == r && !w.applied }
	if r.verdict != events.Completed || r.skipped && slices.ContainsFunc(h.writes, lacks) {
		h.fail(falseOutcome, "run %s converges, but it was not released whole", r.id)
	}
	for _, w := range h.writes {
		if !w.released && (r.carries(w.run) || w.isResumedFor(r)) {
			w.released, r.scope = true, append(r.scope, w)
		}
	}
	if r.releasedAt != 0 {
		return
	}
	r.releasedAt = h.lastCommit
	for _, id := range allRows {
		stamps := h.source.now(id).stamps
		for _, column := range slices.Sorted(maps.Keys(stamps)) {
			if s := stamps[column]; !s.mayBeCarried() && s.csn < r.start && !s.kept && s.resumedThrough == 0 && !h.spec.KeepLeftovers {
				r.passedOver = fmt.Sprintf("%s, which %s has left on the source", id, s.write)
			}
		}
	}
	if !h.doubtful { // under a switch the gate may yet stay shut
		h.judgeLeftoversDecided(r)
	}
}

func (h *history) judgeLeftoversDecided(r *run) {
	if r.passedOver != "" {
		h.fail(silence, "run %s is released, and nobody was asked about %s", r.id, r.passedOver)
	}
}

func (w *write) isResumedFor(r *run) bool { return 0 < w.resumedThrough && w.resumedThrough <= r.end }

func (r *run) carries(other *run) bool { return r != nil && (r == other || r.resumes.carries(other)) }

// judgeVerified demands that each row of the scope has agreed since the release and its last repair.
// If nothing unreleased was ever in the way, that is every row.
func (h *history) judgeVerified(r *run) {
	if r.releasedAt == 0 {
		h.fail(falseVerified, "run %s is verified, and never converged", r.id)
	}
	everyRow := !h.unverified && !slices.ContainsFunc(h.writes, func(w *write) bool { return !w.released || w.wasLeftOver() })
	for _, id := range allRows {
		inScope := slices.ContainsFunc(h.source.now(id).touched, func(w *write) bool {
			return slices.Contains(r.scope, w) && (w.run == r || !h.hasAgreed(id, w.csn)) // a leftover that is gone is not resumed
		})
		if (inScope || everyRow) && !h.hasAgreed(id, max(r.releasedAt, h.repaired[id])) {
			h.fail(falseVerified, "run %s is verified, but the source has %s as %v and the target as %v", r.id, id, h.source.now(id).row, h.target.now(id).row)
		}
	}
}

// hasAgreed goes by column, since a busy row is never equal as a whole.
func (h *history) hasAgreed(id rowID, since sim.SCN) bool {
	source, target := h.source.since(id, since), h.target.since(id, since)
	agreed := func(column string, value sim.Value) bool {
		had := func(v version) bool { return v.has(column, value) }
		return slices.ContainsFunc(source, had) && slices.ContainsFunc(target, had)
	}
	present := slices.IndexFunc(source, func(v version) bool { return v.row != nil })
	if gone := agreed(keyColumn, nil); gone || present < 0 {
		return gone
	}
	for column := range source[present].row {
		if !slices.ContainsFunc(target, func(v version) bool { return v.row != nil && agreed(column, v.row[column]) }) {
			return false
		}
	}
	return true
}

// hasGroundsInRows is for the causes that only unreleased changes can give grounds for.
func (h *history) hasGroundsInRows(cause events.Cause) bool {
	some := func(match func(*write) bool) bool { return h.converges() && slices.ContainsFunc(h.writes, match) }
	return map[events.Cause]bool{
		events.LeftoverRows:  some(func(w *write) bool { return w.wasLeftOver() && !w.released }),
		events.OwedRows:      some(func(w *write) bool { return !w.released }) || h.unverified,
		events.Diverged:      some(h.isKept),
		events.ParkedChanges: some((*write).wasLeftOver),
	}[cause]
}

func (h *history) isKept(w *write) bool {
	return !w.released && w.wasLeftOver() && (w.kept || h.spec.KeepLeftovers)
}

// judgeAppReplicat finds an abend that no move has caused.
func (h *history) judgeAppReplicat() {
	for _, report := range h.appReplicat.Snapshot().Reports {
		for _, line := range report {
			if strings.Contains(line, " ERROR ") && !strings.Contains(line, "3113") && !strings.Contains(line, "PROCESS ABENDING") && !h.doubtful {
				h.fail(appPath, "the app Replicat has stopped: %s", line)
			}
		}
	}
}

func (h *history) differs(id rowID) bool {
	return !maps.Equal(h.source.now(id).row, h.target.now(id).row)
}

// differing reads both sides' tables.
func (h *history) differing() (ids []rowID) {
	read := func(schema string) map[rowID]sim.Row {
		rows := map[rowID]sim.Row{}
		for _, table := range tableNames {
			for _, row := range testkit.Must(h.DB.Rows(schema + "." + table)) {
				rows[idOf(table, row)] = row
			}
		}
		return rows
	}
	source, target := read(sim.SourceSchema), read(sim.TargetSchema)
	return slices.DeleteFunc(slices.Clone(allRows), func(id rowID) bool { return maps.Equal(source[id], target[id]) })
}

// judgeRest demands that source and target agree, but for kept leftovers and the rows that wait for them.
func (h *history) judgeRest() {
	var excused []rowID
	differing := h.differing()
	for range differing { // each round excuses one more, or none ever will
		for _, id := range differing {
			if slices.ContainsFunc(h.source.now(id).touched, h.isKept) || slices.ContainsFunc(excused, func(other rowID) bool { return h.waitsFor(id, other) }) {
				excused = append(excused, id)
			}
		}
	}
	for _, id := range differing {
		source, target := h.source.now(id), h.target.now(id)
		kind := overwritten
		switch {
		case slices.Contains(excused, id):
			h.tally.ending = max(h.tally.ending, agreesButForKept)
			continue
		case h.hasAlert(events.ParkedChanges):
			h.tally.ending = awaitsRepair
			continue
		case source.row == nil && source.stamps[keyColumn] == nil:
			kind = comeback
		case slices.ContainsFunc(changedColumns(target.row, source.row), func(column string) bool { return source.stamps[column] != nil }):
			kind = loss
		}
		h.fail(kind, "in the end the source has %s as %v, and the target as %v", id, source.row, target.row)
	}
}

// waitsFor reports whether a constraint keeps one row from being repaired while another stays as it is.
func (h *history) waitsFor(id, other rowID) bool {
	wanted, there := h.source.now(id).row, h.target.now(other).row
	switch {
	case id.table == flights:
		return wanted == nil && there["FLIGHT_ID"] == id.key
	case other.table == flights:
		return there == nil && wanted["FLIGHT_ID"] == other.key
	}
	return id != other && wanted["SEAT"] != nil && wanted["SEAT"] == there["SEAT"]
}

func (h *history) hasAlert(cause events.Cause) bool {
	return slices.ContainsFunc(h.journal.last.Alerts(), func(a gate.Problem) bool { return a.Cause == cause })
}

// An ending is how the rows of a converging history stand at rest.
type ending int

const (
	agrees ending = iota
	agreesButForKept
	awaitsRepair
	staysShut
)

func (e ending) String() string {
	return [...]string{
		"source and target agree", "they agree but for kept leftovers", "a parked change awaits `ebrgate repair`, with its alert", "the gate stays shut under a switch",
	}[e]
}
