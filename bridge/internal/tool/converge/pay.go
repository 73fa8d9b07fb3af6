package converge

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ebrgate/ebrgate/bridge/internal/core/gate"
	"github.com/ebrgate/ebrgate/bridge/internal/tool/compare"
	"github.com/ebrgate/ebrgate/gg"
)

// Why the rounds end. A round looks at what the one before it left, so their number does
// not grow with the traffic on rows that were done with. A cascade of parked changes needs
// a round for each level, and stops being fed once its root is written. Changes that wait
// for an owed row are parked for ever, so a few rounds that write nothing end the "meanwhile".
// Rows that move are followed until they are seen under one key; that alone can fail.
const (
	fruitlessRounds = 3
	roundsOfPursuit = 50
)

var errRestlessKeys = errors.New("some rows get another key faster than they can be compared")

// A remainder is what a debt's rounds have left.
type remainder struct {
	owed, diverged int64
	why            []string
	written        int64
	rows           []uint64 // a digest of each
}

// pay works in rounds until the debt's notes are gone or nothing more can be written. Moves below the job's
// horizon must have been followed. Changes that were parked from a CSN on join the scope: at once if
// eager, and otherwise only when a write may have freed them.
func (j *job) pay(ctx context.Context, d debt, parkedSince gg.SCN, eager bool) (rest remainder, err error) {
	var written int64
	for fruitless := 0; ; {
		notes, err := j.notesOf(ctx, d)
		if err != nil || len(notes) == 0 {
			return remainder{written: written}, err
		}
		began := j.horizon
		outcome, err := j.repair(ctx, d, notes, notebook{d.writer(), began})
		if err != nil {
			return rest, err
		}
		if written, fruitless = written+outcome.written, fruitless+1; outcome.written > 0 {
			fruitless, eager = 0, true
		}
		if rest = (remainder{}); outcome.written == 0 && outcome.differed > 0 {
			if rest, err = j.judgeNotes(ctx, d, notes, outcome.reasons); err != nil {
				return rest, err
			}
		}

		if err := j.advance(ctx); err != nil {
			return rest, err
		}
		var parked bool
		if eager && fruitless < fruitlessRounds {
			if parked, err = j.noteParked(ctx, d, parkedSince); err != nil {
				return rest, err
			}
			parkedSince = j.horizon
		}
		moved, err := j.noteMoved(ctx, d, pursuit{tables: j.tables, from: began, wanted: marked(d.isNoteOf)})
		if err != nil {
			return rest, err
		}
		for _, b := range notes {
			if err := j.deleteBundle(ctx, b); err != nil {
				return rest, err
			}
		}

		// A row that was written is looked at again, which is step 5. So is one that may only have been locked.
		switch again := outcome.written > 0 || parked || moved || rest.diverged > 0 && fruitless < fruitlessRounds; {
		case !again:
			rest.written = written
			return rest, nil
		case fruitless == roundsOfPursuit:
			return rest, errRestlessKeys
		}
	}
}

// notesOf counts a debt's notes. Later ones get higher ids, so they stay out of these bundles.
func (j *job) notesOf(ctx context.Context, d debt) ([]bundle, error) {
	return j.count(ctx, j.inEachTable(selection{writer: d.writer(), to: endOfTime})...)
}

// noteParked notes the rows whose changes the app Replicats parked, from a CSN up to the horizon.
func (j *job) noteParked(ctx context.Context, d debt, since gg.SCN) (any bool, err error) {
	var apps []string
	var selections []selection
	for _, g := range j.gates {
		apps = appendNew(apps, g.app)
	}
	for _, app := range apps {
		selections = append(selections, j.inEachTable(selection{writer: app, from: since, to: j.horizon})...)
	}
	bundles, err := j.count(ctx, selections...)
	if err != nil {
		return false, err
	}
	return len(bundles) > 0, j.eachPage(ctx, bundles, func(b bundle, page []entry) error {
		return j.note(ctx, b.table, notebook{d.writer(), b.firstCSN}, keysIn(page))
	})
}

// noteMoved notes the keys that some rows were moved to below the horizon.
func (j *job) noteMoved(ctx context.Context, d debt, p pursuit) (moved bool, err error) {
	p.to = j.horizon
	err = j.follow(ctx, p, func(t *table, keys []compare.Key) error {
		moved = true
		return j.note(ctx, t, notebook{d.writer(), j.horizon}, keys)
	})
	return moved, err
}

// judgeNotes is for the notes that a repair which wrote nothing has added to the old ones.
func (j *job) judgeNotes(ctx context.Context, d debt, old []bundle, reasons map[*table][]string) (rest remainder, err error) {
	notes, err := j.notesOf(ctx, d)
	if err != nil {
		return rest, err
	}
	for i, b := range notes {
		if at := slices.IndexFunc(old, func(o bundle) bool { return o.table == b.table }); at >= 0 {
			notes[i].firstID = old[at].lastID + 1
		}
	}
	isKept := func(o *origin) bool {
		return o.gate == j.gate && o.standing == leftover && j.own().decision(o, j.order) == gate.Kept
	}
	err = j.eachPage(ctx, notes, func(b bundle, page []entry) error {
		keys := keysIn(page)
		diagnoses, err := j.diagnose(ctx, b.table, keys)
		for i, diagnosis := range diagnoses {
			rest.rows = append(rest.rows, digest(b.table, pack(keys[i])))
			why := reasons[b.table]
			switch diagnosis.judge(d, isKept) {
			case owed:
				rest.owed++
				continue
			case parkedOnKept:
				why = []string{"the run changed rows whose leftovers were kept, and the release could not apply that"}
			case notRepairable:
				if len(why) == 0 {
					why = []string{"the rows differed at every look, and never long enough to be repaired"}
				}
			}
			rest.diverged++
			for _, reason := range why {
				rest.why = appendNew(rest.why, fmt.Sprintf("%s: %s", b.table.Source, reason))
			}
		}
		return err
	})
	return rest, err
}
