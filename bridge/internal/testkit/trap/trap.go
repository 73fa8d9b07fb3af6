// Package trap counts what a service sends to NATS, GoldenGate and a database,
// and kills the service or loses the reply at a chosen step.
package trap

import (
	"fmt"
	"slices"
	"sync"
)

// A Step is one thing that a service sends: the nth of its name since the trap was set.
type Step struct {
	Name    string
	Nth     int
	Changes bool // it does more than read
}

// A Blow is what befalls a step. The zero value is nothing.
type Blow string

// The blows.
const (
	KillBefore Blow = "kill -9 before" // the step has no effect
	KillAfter  Blow = "kill -9 after"  // it has, and nobody hears of it
	LoseReply  Blow = "a lost reply to"
)

// A Mishap is a blow at a step.
type Mishap struct {
	Blow
	Step
}

func (m Mishap) String() string { return fmt.Sprintf("%s %s #%d", m.Blow, m.Name, m.Nth) }

// A Trap counts a service's steps, and strikes one of them. The zero value strikes none.
type Trap struct {
	mu      sync.Mutex
	kill    func()
	steps   []Step
	choose  func(Step, []byte) Blow
	sprung  bool
	killing bool
	pulling bool // the actuator's last step was to ask for an event
}

// KillWith gives the trap its way to kill the service, which may also start a successor.
func (t *Trap) KillWith(kill func()) { t.with(func() { t.kill = kill }) }

// Set begins a new count. The zero mishap strikes nothing.
func (t *Trap) Set(m Mishap) {
	t.SetFunc(func(s Step, _ []byte) Blow {
		if s != m.Step {
			return ""
		}
		return m.Blow
	})
}

// SetFunc begins a new count, and asks choose about each step and its message until it returns a blow.
func (t *Trap) SetFunc(choose func(s Step, message []byte) Blow) {
	t.with(func() { t.steps, t.choose, t.sprung = nil, choose, false })
}

// Disarm returns the steps since the trap was set, and whether it struck one.
func (t *Trap) Disarm() (steps []Step, sprung bool) {
	t.with(func() { steps, sprung, t.choose = slices.Clone(t.steps), t.sprung, nil })
	return steps, sprung
}

// Pulling reports whether an actuator's last step was to ask for an event, and it is not being killed.
func (t *Trap) Pulling() (pulling bool) {
	t.with(func() { pulling = t.pulling && !t.killing })
	return pulling
}

// meet counts a step and returns its blow, if it has one.
func (t *Trap) meet(name string, changes bool, message []byte) Blow {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := Step{name, 1, changes}
	for _, earlier := range t.steps {
		if earlier.Name == name {
			s.Nth++
		}
	}
	if t.steps, t.pulling = append(t.steps, s), false; t.choose == nil || t.sprung {
		return ""
	}
	blow := t.choose(s, message)
	t.sprung, t.killing = blow != "", blow == KillBefore || blow == KillAfter
	return blow
}

func (t *Trap) strike() {
	t.kill()
	t.with(func() { t.killing, t.pulling = false, false })
}

func (t *Trap) with(fn func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	fn()
}
