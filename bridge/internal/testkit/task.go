package testkit

import (
	"context"
	"sync/atomic"
	"testing"
	"time"
)

// A Task is a service that runs beside its test. If it ends with an error that
// the test does not take from [Task.Wait], the test fails.
type Task struct {
	t        testing.TB
	cancel   context.CancelFunc
	done     chan struct{}
	err      error
	reported atomic.Bool
}

// Go runs a service until it is stopped or the test ends. Tasks stop with the
// test's other clean-ups, last first, so each stops before what it was given.
func Go(t testing.TB, run func(context.Context) error) *Task {
	ctx, cancel := context.WithCancel(context.WithoutCancel(t.Context()))
	task := &Task{t: t, cancel: cancel, done: make(chan struct{})}
	go func() {
		defer close(task.done)
		task.err = run(ctx)
	}()
	t.Cleanup(task.Stop)
	return task
}

// Stop cancels the task and waits for it. It can be called from any goroutine.
func (task *Task) Stop() {
	task.t.Helper()
	task.cancel()
	<-task.done
	if !task.reported.Swap(true) && task.err != nil {
		task.t.Errorf("a background task failed: %v", task.err)
	}
}

// Wait returns the error of a task that has to end by itself.
func (task *Task) Wait() error {
	task.t.Helper()
	select {
	case <-task.done:
	case <-time.After(Patience):
		task.t.Fatalf("a background task still runs after %s", Patience)
	}
	task.reported.Store(true)
	return task.err
}
