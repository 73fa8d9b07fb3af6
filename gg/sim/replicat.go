package sim

import (
	"encoding/json"
	"errors"
	"slices"
)

// A replicat reads a trail and applies it to a database.
type replicat struct {
	*group
	reader
	checkpointTable tableName
	lastApplied     SCN // at or below which a transaction is a duplicate

	params  *params
	cache   ruleCache
	session *Session
	from    skip // forgotten with the life
	skipped int
	waiting bool // for a row lock

	// The target transaction, which holds source transactions up to GROUPTRANSOPS.
	batch    []Applied
	batchOps int
}

func (r *replicat) localTrail() *trail { return r.trail }
func (r *replicat) atEnd() bool        { return r.reader.atEnd() && r.batchOps == 0 }

func (r *replicat) configure(b *processBody, creating bool) ([]message, error) {
	if b.Mode.Type != "" && !slices.Contains([]string{"nonintegrated", "integrated", "coordinated"}, b.Mode.Type) {
		return nil, failure(codeBadBody, "The request payload is not valid: there is no mode %s.", b.Mode.Type)
	}
	if creating || b.Source != nil {
		var source trailBody
		_ = json.Unmarshal(b.Source, &source) // anything else names no trail
		t, err := r.d.namedTrail(source)
		if err != nil {
			return nil, err
		}
		r.trail = t
	}
	var checkpoint struct{ Table string }
	if json.Unmarshal(b.Checkpoint, &checkpoint) == nil && checkpoint.Table != "" {
		session, err := r.d.connect(r.credentials)
		if err != nil {
			return nil, err
		}
		r.checkpointTable = parseTableName(checkpoint.Table)
		if err := r.findCheckpointTable(session.db); err != nil {
			return nil, err
		}
	}
	return nil, r.reposition(b.Begin, creating, r.d.w.now())
}

func (r *replicat) findCheckpointTable(db *Database) error {
	if r.checkpointTable.name != "" && !slices.Contains(db.checkpointTables, r.checkpointTable) {
		return errNoCheckpointTable(r.checkpointTable)
	}
	return nil
}

func errNoCheckpointTable(name tableName) error {
	return failure("OGG-02603", "Checkpoint table %s does not exist. Create it with the ADD CHECKPOINTTABLE command.", name)
}

func (r *replicat) open(from skip) (err error) {
	r.session = nil
	if r.params, r.session, err = r.login(); err != nil {
		return err
	}
	r.session.tag = r.params.tag
	r.cache, r.from, r.skipped, r.waiting = ruleCache{}, from, 0, false
	r.rewind()
	if from.after {
		r.log(info("OGG-01373", "User requested start after CSN %d.", from.csn))
	} else if from.csn != 0 {
		r.log(info("OGG-01372", "User requested start at CSN %d.", from.csn))
	}
	r.log(info("OGG-00996", "Replicat group %s started.", r.name))
	return r.findCheckpointTable(r.session.db)
}

func (r *replicat) close(clean bool) {
	if r.session == nil {
		return
	}
	if clean {
		_ = r.commit() // if it fails, the checkpoint stays where it was
	}
	r.session.rollback()
	r.batch, r.batchOps, r.at = nil, 0, r.checkpoint
}

// commit ends the target transaction, with the checkpoint inside it.
func (r *replicat) commit() error {
	if err := r.session.alive(); err != nil {
		return err
	}
	if err := r.session.commit(); err != nil {
		return err
	}
	if n := len(r.batch); n > 0 {
		r.session.db.applied = append(r.session.db.applied, r.batch...)
		r.lastApplied = r.batch[n-1].CSN
	}
	if r.from.csn == 0 || !r.d.switches.NoCheckpointWhileSkipping {
		r.checkpoint = r.at
	}
	r.batch, r.batchOps = nil, 0
	return nil
}

func (r *replicat) step() (bool, error) {
	if err := r.session.alive(); err != nil {
		return false, err
	}
	rec, err := r.next()
	if err != nil {
		return false, err
	}
	if rec == nil || !r.waiting && !r.admitTransaction(rec.transaction) {
		if rec != nil && r.batchOps == 0 {
			return false, nil
		}
		moved := r.batchOps > 0
		return moved, r.commit()
	}
	covered := r.from.covers(rec.csn)
	if covered && (!r.d.switches.SkipsOnlyBarriers || rec.isBarrier()) {
		return true, r.skip(rec)
	}
	if r.from.csn != 0 && !covered {
		r.log(info("OGG-01374", "Transaction delivery commencing at position Seqno %d, RBA %d, Transaction ID 0.%d, CSN %d, %d transaction(s) skipped.",
			rec.start.Sequence, rec.start.Offset, rec.began%100_000, rec.csn, r.skipped))
		r.from.csn, r.from.after = 0, false
	}
	err = r.deliver(rec)
	if r.waiting = errors.Is(err, errRowLocked); r.waiting {
		return false, nil
	}
	return true, err
}

func (rec *record) isBarrier() bool {
	return slices.ContainsFunc(rec.captured, func(c change) bool { return c.table.schema == markerSchema && c.table.name == "BARRIER" })
}

func (r *replicat) skip(rec *record) (err error) {
	var v ruleResult
	if r.d.switches.SkippedEventsFire {
		if v, err = r.matchRules(r.params, r.cache, rec.transaction, rec.captured, rec.start); err != nil {
			return err
		}
	}
	r.skipped++
	r.at = rec.end
	if err := r.commit(); err != nil {
		return err
	}
	return r.stopIfAsked(v)
}

func (r *replicat) deliver(rec *record) (err error) {
	var v ruleResult
	duplicate := rec.csn <= r.lastApplied && !r.from.keepDuplicates && r.checkpointTable.name != ""
	if !duplicate && !rec.heartbeat && r.params.passes(rec.transaction) {
		if v, err = r.matchRules(r.params, r.cache, rec.transaction, rec.captured, rec.start); err != nil {
			return err
		}
	}
	mark := len(r.session.pending)
	for _, m := range v.matches {
		if err := r.apply(m.change, m.rule); err != nil {
			// Replicat retries a failed batch one transaction at a time, so those before this one stay.
			if r.session.undoTo(mark); mark > 0 {
				err = errors.Join(r.commit(), err)
			}
			return err
		}
	}
	for _, m := range v.matches {
		r.life.count(m.change.table.tableName, m.rule.targetOf(m.change.table.tableName), m.change.op)
	}
	for _, c := range r.session.pending[mark:] {
		r.batch = append(r.batch, Applied{
			Deployment: r.d.name, Replicat: r.name, CSN: rec.csn, User: rec.user,
			Table: c.table.String(), Op: c.op, Row: c.image(), Columns: c.modified,
		})
	}
	r.at = rec.end
	if r.batchOps += len(rec.captured); r.batchOps >= r.params.groupOps || v.stop != nil || r.reader.atEnd() {
		if err := r.commit(); err != nil {
			return err
		}
	}
	return r.stopIfAsked(v)
}

func (r *replicat) describe(o object) {
	o["source"] = object{"name": r.trail.name.base(), "path": r.trail.name.directory()}
	o["begin"] = r.d.trailPosition(nil, r.starting)
	if o["mode"] == nil {
		o["mode"] = object{"type": "nonintegrated", "parallel": false}
	}
}

// status gives how far a running Replicat has read, which may be past what it has committed.
func (r *replicat) status(o object) {
	o["position"] = r.d.trailPosition(r.trail, Position{r.at.Sequence, max(r.at.Offset, 0)})
}

func (r *replicat) checkpoints() object { return object{"input": r.d.inputCheckpoints(&r.reader)} }
