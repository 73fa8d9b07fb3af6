package compare

import (
	"context"
	"encoding/binary"
)

// A tally is a suspect of a table with no key: a row that one side has more often.
type tally struct {
	digest uint64
	copies [2]int64 // by side
	rounds int
	still  int // waits in a row over which neither number changed
}

// Each round reads the whole table, so there are fewer than for rows with a key.
const maxKeylessRounds = 5

func (t *tally) observe(copies [2]int64) verdict {
	before := t.copies
	t.copies = copies
	t.rounds++
	if t.still++; copies != before {
		t.still = 0
	}
	switch {
	case copies[targetSide] == copies[sourceSide], copies[targetSide] == before[sourceSide]:
		return agrees
	case t.still >= stillIfQuiet:
		return differs
	}
	return undecided
}

// A record of a keyless round is a row's digest, a side, and the row; or, in place
// of the last two, tallySide and the tally. So a tally sorts after its rows.
const tallySide side = 2

func keylessRecord(record encoder, digest uint64, from side) encoder {
	return append(binary.BigEndian.AppendUint64(record[:0], digest), byte(from))
}

func (t *tally) encode() encoder {
	record := keylessRecord(nil, t.digest, tallySide)
	record.indexes([]int{int(t.copies[sourceSide]), int(t.copies[targetSide]), t.rounds, t.still})
	return record
}

func decodeTally(digest uint64, d *decoder) tally {
	n := d.indexes()
	return tally{digest, [2]int64{int64(n[0]), int64(n[1])}, n[2], n[3]}
}

func (e *engine) scanKeyless(ctx context.Context, t *table) error {
	return e.unequalKeys(ctx, t, func(digest []byte, copies [2]int64) error {
		t.suspects.add((&tally{digest: binary.BigEndian.Uint64(digest), copies: copies}).encode())
		return nil
	})
}

// keylessRound scans both sides again, and counts the rows that are suspect.
func (e *engine) keylessRound(ctx context.Context, t *table, found func(finding) error) error {
	var tallies, sourceRows, targetRows sorter
	defer tallies.close()
	defer sourceRows.close()
	defer targetRows.close()
	wanted := make([]bool, bucketsFor(t.source.Table))
	for record, err := range t.suspects.all() {
		if err != nil {
			return err
		}
		tallies.add(record)
		wanted[binary.BigEndian.Uint64(record)%uint64(len(wanted))] = true
	}
	tallies.finish()
	e.progress(Progress{Confirming, t.result.Source, 0, t.suspects.count})
	t.suspects.close()

	collect := func(db Database, r *Relation, from side, rows *sorter) func(context.Context) error {
		return func(ctx context.Context) error {
			defer rows.finish()
			var scratch, record encoder
			return db.Scan(ctx, r, func(row Row) error {
				if digest := digestRow(&scratch, row.Values); wanted[digest%uint64(len(wanted))] {
					record = append(keylessRecord(record, digest, from), scratch...)
					rows.add(record)
				}
				return nil
			})
		}
	}
	err := both(ctx, collect(e.Source, t.source, sourceSide, &sourceRows), collect(e.Target, t.target, targetSide, &targetRows))
	if err != nil {
		return err
	}

	var last uint64
	var copies [2]int64
	var row decoder
	return merge(ctx, func(record []byte) error {
		digest, from, rest := binary.BigEndian.Uint64(record), side(record[8]), decoder(record[9:])
		if digest != last {
			last, copies = digest, [2]int64{}
		}
		if from != tallySide {
			copies[from]++
			row = append(row[:0], rest...)
			return nil
		}
		suspect := decodeTally(digest, &rest)
		v := suspect.observe(copies)
		if v == agrees {
			return nil
		}
		if v == undecided && suspect.rounds < maxKeylessRounds && e.behind == nil {
			t.suspects.add(suspect.encode())
			return nil
		}
		encoded := row
		d := Difference{Table: t.result, Certainty: e.certainty(v), Copies: copies[sourceSide] - copies[targetSide]}
		if d.Copies > 0 {
			d.Op, d.Source = Insert, encoded.values()
		} else {
			d.Op, d.Target, d.Copies = Delete, encoded.values(), -d.Copies
		}
		return found(finding{Difference: d})
	}, &tallies, &sourceRows, &targetRows)
}
