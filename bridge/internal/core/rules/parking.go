package rules

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ebrgate/ebrgate/gg"
	"github.com/ebrgate/ebrgate/gg/prm"
)

// keyMaps are a Replicat's MAP statements into ebrgate's schema on the target, by source table.
type keyMaps struct {
	parked   map[prm.Name]*entry // what could not be applied
	moves    map[prm.Name]*entry // the updates of a key
	recorded map[prm.Name]*entry // every change, and also the markers and watermarks
	probes   *entry
}

func newKeyMaps() keyMaps {
	return keyMaps{parked: map[prm.Name]*entry{}, moves: map[prm.Name]*entry{}, recorded: map[prm.Name]*entry{}}
}

func (k *keyMaps) add(e *entry) {
	if withoutContainer(e.name) == watermarkTable && withoutContainer(e.Target) == probeTable {
		k.probes = e
		return
	}
	kind := k.recorded
	if _, onError := e.Option("EXCEPTIONSONLY"); onError {
		kind = k.parked
	} else if len(e.Filters) > 0 && !isMarkerSchema(e.name) {
		kind = k.moves
	}
	kind[withoutContainer(e.name)] = e
}

func withoutContainer(n prm.Name) prm.Name { return prm.Name{Schema: n.Schema, Table: n.Table} }

// ParkedTables lists the source tables whose collisions a Replicat parks, as SCHEMA.TABLE in the dictionary's spelling.
func ParkedTables(def gg.Definition) []string {
	var tables []string
	for name := range ReadDefinition("", def).tables.parked {
		tables = append(tables, name.Schema+"."+name.Table)
	}
	slices.Sort(tables)
	return tables
}

// ConvergingKeys gives the key columns of each source table that a Replicat parks or records.
func (p *Process) ConvergingKeys() map[prm.Name][]string {
	keys := map[prm.Name][]string{}
	for _, kind := range []map[prm.Name]*entry{p.tables.recorded, p.tables.parked} {
		for name, e := range kind {
			if !isMarkerSchema(name) {
				keys[name] = e.recordedKey()
			}
		}
	}
	return keys
}

// Parks reports whether a Replicat parks the collisions of any table.
func (p *Process) Parks() bool { return len(p.tables.parked) > 0 }

// isRecorder tells a recorder from the app Replicat, which writes only its watermarks unconditionally.
func (p *Process) isRecorder() bool {
	_, markers := p.tables.recorded[markerTable]
	return !p.Parks() && (markers || len(p.tables.recorded) > 1)
}

// assignments are the entries of a COLMAP, by target column.
func (e *entry) assignments() map[string]prm.Nodes {
	o, _ := e.Option("COLMAP")
	values := map[string]prm.Nodes{}
	for _, part := range o.Args.Split() {
		if len(part) > 2 {
			values[prm.Fold(part[0].Text)] = part[2:]
		}
	}
	return values
}

// recordedKey is the source columns that go to KEY1, KEY2 and so on.
func (e *entry) recordedKey() (key []string) {
	values := e.assignments()
	for {
		value, ok := values["KEY"+strconv.Itoa(len(key)+1)]
		if !ok {
			return key
		}
		key = append(key, prm.Fold(value.First()))
	}
}

// writesAll reports whether the MAP adds a row with these columns for every change that passes its filters.
func (p *Process) writesAll(e *entry, columns []assignment) bool {
	values := e.assignments()
	_, inserts := e.Option("INSERTALLRECORDS")
	_, swallows := e.Option("REPERROR")
	return inserts && !swallows && !e.name.HasWildcard() && !p.tables.drops(e, e.name) && !dropsRows(e.Statement) &&
		!e.ignored.inserts && !e.ignored.updates && !e.ignored.deletes &&
		!slices.ContainsFunc(columns, func(a assignment) bool { return !strings.EqualFold(values[a.column].String(), a.value) })
}

func (p *Process) writesKeys(e *entry) bool {
	key := e.recordedKey()
	return len(key) > 0 && p.writesAll(e, keyAssignments(key))
}

// parksError reports whether a REPERROR clause of a parking MAP is one of those that park a collision.
func parksError(args prm.Nodes) bool {
	words := args.Words()
	return len(words) == 2 && words[1] == "EXCEPTION" && slices.Contains(collisionErrors, strings.TrimPrefix(words[0], "-"))
}

func (e *entry) parksEveryCollision() bool {
	handled := map[string]bool{}
	for _, o := range e.Options {
		if o.Name == "REPERROR" && parksError(o.Args) {
			handled[strings.TrimPrefix(o.Args.First(), "-")] = true
		}
	}
	return len(handled) == len(collisionErrors)
}

const recreateProcess = "give it the lines that `ebrgate setup --dry-run` prints for it"

// checkParking checks that the Replicat p parks every collision of the tables for which it parks any.
func (p *Process) checkParking(held bool) {
	for name, e := range p.tables.parked {
		if fault := p.parkingFault(e, held); fault != "" {
			p.reportAt(e.Pos, Error, Parking, fmt.Sprintf("%s is to converge, but %s", name, fault), recreateProcess)
		}
	}
	if !p.Parks() {
		return
	}
	for _, o := range p.options["DBOPTIONS DEFERREFCONST"] {
		p.reportAt(o.Pos, Error, Parking, "DEFERREFCONST moves a missing parent to the commit, where it cannot be parked and stops the Replicat", "remove DEFERREFCONST")
	}
}

func (p *Process) parkingFault(parked *entry, held bool) string {
	m := parked.regular
	if m == nil {
		return "its EXCEPTIONSONLY statement does not directly follow its MAP, so nothing is parked"
	}
	_, compares := m.Option("COMPARECOLS")
	switch {
	case !p.writesKeys(parked) || len(parked.Filters) > 0:
		return "its EXCEPTIONSONLY statement does not write the key of every collision, so such a change would be lost unnoticed"
	case len(p.tables.covering(m.name)) != 1:
		return "it is mapped twice or excluded, so its changes are not applied exactly once"
	case !m.parksEveryCollision():
		return "its MAP does not send the errors " + strings.Join(collisionErrors, ", ") + " to EXCEPTION, so a collision stops the Replicat"
	case m.handlesCollisions:
		return "HANDLECOLLISIONS drops or overwrites a row before it can be parked"
	case len(m.Filters) > 0 || columnMap(m.Statement) != "" || m.ignored.inserts || m.ignored.updates || m.ignored.deletes:
		return "its rows or columns are filtered or mapped, so the target is no copy that a repair could restore"
	case held && !comparesColumns(m.Statement):
		return "its MAP compares no before-images, so a release overwrites the application's newer values"
	case !held && compares:
		return "its MAP compares before-images, so the application's changes to any column that is held are parked"
	case slices.ContainsFunc(resolutions(m.Statement), func(words []string) bool { return !ignores(words) }):
		return "its MAP resolves conflicts by another method than IGNORE, which can overwrite a newer value"
	}
	return ""
}

func ignores(resolution []string) bool {
	return len(resolution) == 3 && resolution[1] == "DEFAULT" && resolution[2] == "IGNORE"
}

// checkAppParking checks what converging needs of the app Replicat p.
func (p *Process) checkAppParking() {
	p.reportUnread(p.hidingProblems())
	p.checkParking(false)
	p.checkCommitOrder("a watermark may arrive before the changes that it stands for")
	p.checkWatermarksApplied(AllGates)
	for name, parked := range p.tables.parked {
		if e := p.tables.moves[name]; e == nil || !p.writesKeys(e) || !slices.Equal(e.recordedKey(), parked.recordedKey()) || !onlyKeyMoves(e) || e.Target == parked.Target {
			p.reportAt(parked.Pos, Error, Parking,
				fmt.Sprintf("the changes of a key of %s are not all recorded in a table of their own, so a row that moves would leave a run's scope unverified", name), recreateProcess)
		}
	}
}

func onlyKeyMoves(e *entry) bool {
	o, _ := e.Option("FILTER")
	return len(e.Filters) == 1 && strings.EqualFold(o.Args.String(), isKeyMove)
}

// checkWatermarksApplied checks that the Replicat p writes down the watermarks of a gate, or of [AllGates].
func (p *Process) checkWatermarksApplied(gate string) {
	if !p.copiesRowsOf(gate, watermarkTable, watermarkAssignments) {
		p.reportMissing(Watermarks, "it does not write the watermarks to the target, so nothing shows when it has caught up and no run can be verified", MapWatermarks())
	}
}

func (p *Process) copiesRowsOf(gate string, table prm.Name, columns []assignment) bool {
	e := p.tables.recorded[table]
	return e != nil && withoutContainer(e.Target) == copyOf(table) && p.writesAll(e, columns) && markerRow(anyoneElse, gate, "").passes(e.Statement) == always
}

// checkCommitOrder checks that the Replicat p applies transactions in the order of their commits.
func (p *Process) checkCommitOrder(effect string) {
	p.checkNotParallel(effect)
	if s, ok := p.file.Last("BATCHSQL", "NOBATCHSQL"); ok && s.Keyword == "BATCHSQL" {
		p.reportAt(s.Pos, Error, ReplicatGrouping, "BATCHSQL reorders changes, so "+effect, "remove BATCHSQL")
	}
}

// CapturesWatermarks reports whether an Extract names the watermarks, as only those of a converging path do.
func (p *Process) CapturesWatermarks() bool {
	return slices.ContainsFunc(p.tables.covering(watermarkTable), func(e *entry) bool { return isMarkerSchema(e.name) })
}

// MayCapture reports whether an Extract captures a table, or has a part that cannot be read.
func (p *Process) MayCapture(table prm.Name) bool { return p.partial || processList{p}.touches(table) }

// checkConvergingCapture checks that the Extract p captures what the Replicats of a converging path write down.
func (p *Process) checkConvergingCapture(gate string) {
	if !slices.ContainsFunc(p.tables.covering(watermarkTable), func(e *entry) bool {
		return markerRow(anyoneElse, gate, "").passes(e.Statement) == always && !e.ignored.inserts && !e.ignored.updates && !dropsRows(e.Statement)
	}) {
		p.reportMissing(Watermarks, "it does not capture its watermarks, so nothing shows when its path has caught up and no run can be verified", CaptureWatermarks(gate))
	}
	if s, _ := p.file.Last("UPDATERECORDFORMAT"); !slices.Equal(s.Args.Words(), []string{"FULL"}) {
		p.reportMissing(Parking, "its updates are written in the compact form, whose keys a Replicat cannot record or park", FullUpdates)
	}
}
