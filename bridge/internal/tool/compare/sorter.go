package compare

import (
	"bytes"
	"container/heap"
	"context"
	"slices"
)

// A sorter puts any number of records in byte order, by way of sorted runs on disk.
type sorter struct {
	pending []byte
	spans   []span // of the records in pending
	runs    spool
	ends    []int64 // of each run
}

type span struct{ from, to uint32 }

const (
	runSize      = 3 << 20
	mergeBuffers = 4 << 20 // shared by all runs
)

func (s *sorter) add(record []byte) {
	s.spans = append(s.spans, span{uint32(len(s.pending)), uint32(len(s.pending) + len(record))})
	if s.pending = append(s.pending, record...); len(s.pending) >= runSize {
		s.endRun()
	}
}

func (s *sorter) endRun() {
	slices.SortFunc(s.spans, func(a, b span) int { return bytes.Compare(s.pending[a.from:a.to], s.pending[b.from:b.to]) })
	for _, r := range s.spans {
		s.runs.add(s.pending[r.from:r.to])
	}
	s.ends = append(s.ends, s.runs.size())
	s.pending, s.spans = s.pending[:0], s.spans[:0]
}

// finish must follow the last add.
func (s *sorter) finish() {
	s.endRun()
	s.pending, s.spans = nil, nil
}

func (s *sorter) close() { s.runs.close() }

// merge calls each with the records of finished sorters, in order. A record is valid during the call.
func merge(ctx context.Context, each func(record []byte) error, sorters ...*sorter) error {
	var runs runHeap
	for _, s := range sorters {
		from := int64(0)
		for _, to := range s.ends {
			run := s.runs.reader(from, to, min(mergeBuffers/len(sorters)/len(s.ends), spoolBuffer))
			if from = to; run.next() {
				runs = append(runs, run)
			} else if run.err != nil {
				return run.err
			}
		}
	}
	for heap.Init(&runs); len(runs) > 0; {
		least := runs[0]
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := each(least.record); err != nil {
			return err
		}
		switch {
		case least.next():
			heap.Fix(&runs, 0)
		case least.err != nil:
			return least.err
		default:
			heap.Pop(&runs)
		}
	}
	return nil
}

type runHeap []*recordReader

func (h runHeap) Len() int           { return len(h) }
func (h runHeap) Less(i, j int) bool { return bytes.Compare(h[i].record, h[j].record) < 0 }
func (h runHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *runHeap) Push(run any)      { *h = append(*h, run.(*recordReader)) }

func (h *runHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
