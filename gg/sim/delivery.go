package sim

import "errors"

// errBatchRolledBack means that the target transaction is lost, and the Replicat reads its records again.
var errBatchRolledBack = errors.New("the target transaction was rolled back")

// maxReplayed ends a batch early. Each time another session uses the database, SQLite must
// make the batch's changes again, so without a bound two busy Replicats would take quadratic time.
const maxReplayed = 100

// A batch is the open target transaction, which holds source transactions up to GROUPTRANSOPS.
type batch struct {
	records    []*record
	operations int
	replayed   int // changes that SQLite has made again
	applied    []Applied
	stats      statistics
}

// A delivery is the source transaction that is being applied. It outlasts a step only while it waits for a row lock.
type delivery struct {
	ruleResult
	record        *record
	done          int // of the matches
	changesBefore int // how many of the session's changes belong to earlier source transactions
	stats         statistics
	lastException *change
}

func (r *replicat) beginDelivery(rec *record) (err error) {
	d := &delivery{record: rec, changesBefore: len(r.session.pending)}
	duplicate := rec.csn <= r.lastApplied && !r.from.keepDuplicates && r.checkpointTable.name != ""
	if !duplicate && !rec.heartbeat && r.params.passes(rec.transaction) {
		if d.ruleResult, err = r.matchRules(r.params, r.cache, rec.transaction, rec.captured, rec.start); err != nil {
			return err
		}
	}
	r.delivery = d
	return r.continueDelivery()
}

func (r *replicat) continueDelivery() error {
	if err := r.resumeBatch(); err != nil {
		return err
	}
	for d := r.delivery; d.done < len(d.matches); d.done++ {
		m, changes := d.matches[d.done], len(r.session.pending)
		if m.change == d.lastException && r.d.switches.ExceptionSkipsLaterMaps {
			continue
		}
		switch err := r.apply(m.change, m.rule); {
		case errors.Is(err, errRowLocked): // the Replicat keeps its own locks while it waits
			r.session.undoTo(changes)
			r.session.waitFor(r.session.wait.holder)
			return nil
		case err != nil:
			return r.failDelivery(err)
		}
	}
	return r.finishDelivery()
}

func (r *replicat) finishDelivery() error {
	d, b := r.delivery, &r.batch
	rec := d.record
	for _, c := range r.session.pending[d.changesBefore:] {
		b.applied = append(b.applied, Applied{
			Deployment: r.d.name, Replicat: r.name, CSN: rec.csn, User: rec.user,
			Table: c.table.String(), Op: c.op, Row: c.image(), Before: c.before, Columns: c.modified,
		})
	}
	b.records, b.operations = append(b.records, rec), b.operations+len(rec.captured)
	b.stats.add(d.stats)
	r.at, r.delivery, r.retries = rec.end, nil, 0
	full := b.operations >= r.params.groupOps || b.replayed >= maxReplayed
	if full || d.stop != nil || r.reader.atEnd() || rec.csn <= r.ungroupedUntil {
		if err := r.commit(); err != nil {
			return err
		}
	}
	return r.stopIfAsked(d.ruleResult)
}

// undoDelivery rolls back the source transaction in hand, if there is one.
func (r *replicat) undoDelivery() {
	if r.delivery != nil {
		r.session.undoTo(r.delivery.changesBefore)
		r.delivery = nil
	}
}

// failDelivery returns cause, unless TRANSABORT asks for another try.
func (r *replicat) failDelivery(cause error) error {
	start := r.delivery.record.start
	// Replicat retries a failed batch one transaction at a time, so those before this one stay.
	if r.undoDelivery(); len(r.session.pending) > 0 {
		if err := r.commit(); err != nil {
			return err
		}
	}
	retry, ok := errors.AsType[retryRequest](cause)
	if !ok {
		return cause
	}
	if r.retries++; r.retries > retry.maxRetries {
		return retry.message
	}
	r.log(warning("OGG-01003", "Repositioning to rba %d in seqno %d.", start.Offset, start.Sequence))
	r.retryAt = r.d.w.now().Add(retry.delay)
	return nil
}

// resumeBatch makes SQLite hold the target transaction. That fails if another session has
// committed a change for which Oracle would have made it wait, such as deleting the
// parent of a row in the batch. The batch then runs again, after that change.
func (r *replicat) resumeBatch() error {
	s := r.session
	if len(s.pending) == 0 || s.db.resident == s {
		return nil
	}
	if r.batch.replayed += len(s.pending); s.resume() != nil {
		return r.repeatBatchUngrouped()
	}
	return nil
}

func (r *replicat) repeatBatchUngrouped() error {
	if records := r.batch.records; len(records) > 0 {
		r.at, r.ungroupedUntil = records[0].start, records[len(records)-1].csn
	}
	r.session.rollback()
	r.batch, r.delivery = batch{}, nil
	return errBatchRolledBack
}

// commit ends the target transaction, with the checkpoint inside it.
func (r *replicat) commit() error {
	if err := r.session.alive(); err != nil {
		return err
	}
	if err := r.resumeBatch(); err != nil {
		return err
	}
	// A deferred constraint fails here. The error belongs to no record, so no REPERROR of this simulator handles it.
	if err := r.session.commit(); err != nil {
		if len(r.batch.records) > 1 {
			return r.repeatBatchUngrouped()
		}
		return failure(codeOCI, "OCI Error committing the transaction (status = 2091-ORA-02091: transaction rolled back, %v).", err)
	}
	if applied := r.batch.applied; len(applied) > 0 {
		r.session.db.applied = append(r.session.db.applied, applied...)
		r.lastApplied = applied[len(applied)-1].CSN
	}
	if r.from.csn == 0 || !r.d.switches.NoCheckpointWhileSkipping {
		r.checkpoint = r.at
	}
	r.life.stats.add(r.batch.stats)
	r.batch = batch{}
	return nil
}
