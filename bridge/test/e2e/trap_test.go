package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/ebrgate/ebrgate/gg/sim"
)

// A step is one thing that a service sends: the nth of its name since the trap was set.
type step struct {
	name    string
	nth     int
	changes bool // it does more than read
}

// A blow is what befalls a step.
type blow string

const (
	killBefore blow = "kill -9 before" // the step has no effect
	killAfter  blow = "kill -9 after"  // it has, and nobody hears of it
	loseReply  blow = "a lost reply to"
)

type mishap struct {
	blow
	step
}

func (m mishap) String() string { return fmt.Sprintf("%s %s #%d", m.blow, m.name, m.nth) }

// A trap counts a service's steps, and strikes one of them.
type trap struct {
	kill func() // it also starts the successor

	mu      sync.Mutex
	steps   []step
	target  mishap
	sprung  bool
	killing bool
	pulling bool // the actuator's last step was to ask for an event
}

// set begins a new count. The zero mishap strikes nothing.
func (t *trap) set(m mishap) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.steps, t.target, t.sprung = nil, m, false
}

// meet counts a step and returns its blow, if it has one.
func (t *trap) meet(name string, changes bool) blow {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := step{name, 1, changes}
	for _, earlier := range t.steps {
		if earlier.name == name {
			s.nth++
		}
	}
	if t.steps, t.pulling = append(t.steps, s), false; s != t.target.step {
		return ""
	}
	t.sprung, t.killing = true, t.target.blow != loseReply
	return t.target.blow
}

func (t *trap) strike() {
	t.kill()
	t.with(func() { t.killing, t.pulling = false, false })
}

func (t *trap) with(fn func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	fn()
}

// disarm returns the steps since the trap was set, and whether it struck one.
func (t *trap) disarm() (steps []step, sprung bool) {
	t.with(func() { steps, sprung, t.target = slices.Clone(t.steps), t.sprung, mishap{} })
	return steps, sprung
}

var (
	command = regexp.MustCompile(`"(?:name|command|processName)":"(\w+)"`)
	digits  = regexp.MustCompile(`\d+`)
)

// watchGoldenGate makes a step of every call to the Admin API.
func (t *trap) watchGoldenGate(d *sim.Deployment) {
	var due blow // the simulator asks each fault in turn, under its own lock
	inject := func(f sim.Fault, match func(sim.Request) bool) {
		f.Times, f.Match = sim.Always, match
		d.Inject(f)
	}
	strike := func(sim.Request) { t.strike() }
	inject(sim.Fault{Answer: sim.LoseRequest, Before: strike}, func(r sim.Request) bool {
		name := r.Method + " " + digits.ReplaceAllString(r.Path, "")
		if strings.Contains(r.Path, "/command") {
			for _, word := range command.FindAllStringSubmatch(r.Body, -1) {
				name += " " + word[1]
			}
		}
		due = t.meet(name, r.Changes())
		return due == killBefore
	})
	inject(sim.Fault{Answer: sim.LoseReply, After: strike}, func(sim.Request) bool { return due == killAfter })
	inject(sim.Fault{Answer: sim.LoseReply}, func(sim.Request) bool { return due == loseReply })
}

// A reader takes a client's next message off the wire, and says what befalls it.
type reader func(*bufio.Reader) ([]byte, blow, error)

// natsMessages makes a step of every publish, or only of those that are no request for information.
func (t *trap) natsMessages(reads bool) reader {
	return func(from *bufio.Reader) ([]byte, blow, error) {
		line, err := from.ReadString('\n')
		words := strings.Fields(line)
		if err != nil || !strings.HasSuffix(words[0], "PUB") {
			return []byte(line), "", err
		}
		size, _ := strconv.Atoi(words[len(words)-1])
		body := make([]byte, size+len("\r\n"))
		_, err = io.ReadFull(from, body)
		var due blow
		switch tokens := strings.Split(words[1], "."); {
		case strings.Contains(words[1], ".MSG.NEXT."):
			t.with(func() { t.pulling = true })
		case tokens[0] == "ebrgate":
			due = t.meet("publish "+strings.Join(tokens[:min(len(tokens), 5)], "."), true)
		case tokens[1] == "ACK" && strings.HasPrefix(string(body), "+ACK"):
			due = t.meet("ack", true)
		case reads:
			due = t.meet(words[1], false)
		}
		return append([]byte(line), body...), due, err
	}
}

// queries makes a step of all that is sent to a database, whose client waits for each answer.
func (t *trap) queries(from *bufio.Reader) ([]byte, blow, error) {
	if _, err := from.Peek(1); err != nil {
		return nil, "", err
	}
	message := make([]byte, from.Buffered())
	_, err := from.Read(message)
	return message, t.meet("ask the database", false), err
}

// tap returns an address that leads to one of the rig's servers by way of the trap.
func (s *site) tap(t *trap, address string, read reader) string {
	server, err := url.Parse(address)
	s.OK(err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.OK(err)
	s.t.Cleanup(func() { listener.Close() })
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go t.relay(client, server.Host, read)
		}
	}()
	return strings.Replace(address, server.Host, listener.Addr().String(), 1)
}

func (t *trap) relay(client net.Conn, address string, read reader) {
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	// The server closes last, or a reset could cost it the final message.
	defer func() { _ = server.(*net.TCPConn).CloseWrite() }()
	go func() {
		defer server.Close()
		_, _ = io.Copy(client, struct{ io.Reader }{server})
		_, _ = io.Copy(io.Discard, server)
	}()
	for from := bufio.NewReader(client); ; {
		message, due, err := read(from)
		if due != "" {
			t.strike()
		}
		if due != killBefore && err == nil {
			_, err = server.Write(message)
		}
		if err != nil || due != "" {
			return
		}
	}
}
