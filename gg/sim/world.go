package sim

import (
	"io"
	"net"
	"net/http"
	"runtime"
	"slices"
	"sync"
	"time"
)

// Options say how a world runs.
type Options struct {
	// Manual makes a deterministic world without goroutines. Its processes move
	// only in [Process.Step], [World.Step] and [World.Settle].
	Manual bool

	// Now is the clock. The default is time.Now, or a fixed date in a manual world.
	Now func() time.Time
}

// A World is a set of databases and deployments that can reach each other.
type World struct {
	manual bool
	clock  func() time.Time
	wake   chan struct{}
	closed chan struct{}

	mu          sync.Mutex // guards everything in the world
	last        time.Time  // the latest time handed out
	wakeAt      time.Time  // the earliest time that a process waits for
	databases   []*Database
	deployments []*Deployment
	closers     map[io.Closer]bool
	sqlAddress  string
}

// NewWorld returns an empty world. Close it when done.
func NewWorld(o Options) *World {
	w := &World{
		manual: o.Manual, clock: o.Now,
		wake: make(chan struct{}, 1), closed: make(chan struct{}), closers: map[io.Closer]bool{},
	}
	switch {
	case o.Now != nil:
	case o.Manual:
		w.clock = func() time.Time { return time.Date(2027, 1, 1, 10, 0, 0, 0, time.UTC) }
	default:
		w.clock = time.Now
	}
	if !o.Manual {
		go w.run()
	}
	return w
}

// Close stops the world's processes and listeners, and frees its databases.
func (w *World) Close() {
	w.lock()
	defer w.unlock()
	if w.isClosed() {
		return
	}
	close(w.closed)
	for c := range w.closers {
		_ = c.Close()
	}
	for _, db := range w.databases {
		db.down = true
		db.store.close()
	}
	for _, d := range w.deployments {
		d.down, d.groups = true, nil
	}
}

// Reset takes the world back to before its first row and process, which is much
// cheaper than making a new one. Tables, users, gates and credentials stay;
// sessions, trails, switches, faults, controls and logs go.
func (w *World) Reset() error {
	w.lock()
	defer w.unlock()
	w.last = time.Time{}
	for _, d := range w.deployments {
		d.reset()
	}
	for _, db := range w.databases {
		if err := db.reset(); err != nil {
			return err
		}
	}
	return nil
}

// Step gives every process one turn, and reports whether any of them moved.
func (w *World) Step() bool {
	w.lock()
	defer w.unlock()
	return w.round()
}

// Settle runs the processes until none can move. It gives up and returns false
// after 100,000 turns each, which means that a change is going round in a loop.
func (w *World) Settle() bool {
	for range 100_000 {
		if !w.Step() {
			return true
		}
	}
	return false
}

func (w *World) round() (moved bool) {
	w.wakeAt = time.Time{}
	for _, d := range w.deployments {
		for i := 0; i < len(d.groups); i++ { // a turn may delete its group
			moved = d.groups[i].step() || moved
		}
	}
	return moved
}

// run sleeps until something was called or a delay has passed.
func (w *World) run() {
	for !w.isClosed() {
		w.mu.Lock()
		moved, wakeAt := w.round(), w.wakeAt
		w.mu.Unlock()
		if moved {
			runtime.Gosched() // callers get the lock between rounds
			continue
		}
		var due <-chan time.Time
		if !wakeAt.IsZero() {
			due = time.After(wakeAt.Sub(w.clock()))
		}
		select {
		case <-w.wake:
		case <-due:
		case <-w.closed:
		}
	}
}

func (w *World) lock() { w.mu.Lock() }

// unlock also wakes the processes, since the caller may have given them work.
func (w *World) unlock() {
	w.mu.Unlock()
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

func (w *World) isClosed() bool {
	select {
	case <-w.closed:
		return true
	default:
		return false
	}
}

// now never returns the same time twice, so times order events even if the clock stands still.
func (w *World) now() time.Time {
	w.last = latest(w.clock().UTC(), w.last.Add(time.Nanosecond))
	return w.last
}

// reached reports whether t has come. If not, the world will wake for it.
func (w *World) reached(t time.Time) bool {
	if !t.After(w.now()) {
		return true
	}
	if w.wakeAt.IsZero() || t.Before(w.wakeAt) {
		w.wakeAt = t
	}
	return false
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// listen serves h on a free loopback port until the world closes.
func (w *World) listen(h http.Handler) (address string, err error) {
	if w.isClosed() {
		return "", net.ErrClosed
	}
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	server := &http.Server{Handler: h, ReadHeaderTimeout: time.Minute}
	w.closers[server] = true
	go func() { _ = server.Serve(l) }()
	return l.Addr().String(), nil
}

// find returns the first item that matches, or nil.
func find[T any](items []*T, match func(*T) bool) *T {
	if i := slices.IndexFunc(items, match); i >= 0 {
		return items[i]
	}
	return nil
}
