package gg

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"time"
)

// An SCN is a system change number of the source database. Zero means unknown.
type SCN uint64

// A Kind is a kind of process.
type Kind string

// The kinds of process.
const (
	Extract  Kind = "Extract"
	Replicat Kind = "Replicat"
)

// A Process names an Extract or a Replicat of one deployment.
type Process struct {
	Kind Kind   `json:"kind"`
	Name string `json:"name"`
}

func (p Process) String() string { return string(p.Kind) + " " + p.Name }

// A State is what a process is doing.
type State string

// The states. Missing is ours: the deployment has no such process.
const (
	Starting State = "starting"
	Running  State = "running"
	Stopped  State = "stopped"
	Killed   State = "killed"
	Abended  State = "abended"
	Missing  State = "missing"
)

// Down reports whether the process is known not to run. A state that a later
// release invents is not down.
func (s State) Down() bool { return s == Stopped || s == Killed || s == Abended || s == Missing }

// A Trail is a trail's two-character name and its directory, which may be empty.
type Trail struct {
	Name string `json:"name"`
	Path string `json:"path,omitempty"`
}

// A Position is a place in one trail. Offset -2 means "begin now".
type Position struct {
	Sequence int64 `json:"sequence"`
	Offset   int64 `json:"offset"`
}

// Compare orders two positions of the same trail.
func (p Position) Compare(q Position) int {
	return cmp.Or(cmp.Compare(p.Sequence, q.Sequence), cmp.Compare(p.Offset, q.Offset))
}

func (p Position) String() string { return fmt.Sprintf("%d/%d", p.Sequence, p.Offset) }

// A Status is a process as it is now.
type Status struct {
	State       State
	LastStarted time.Time // zero if it never ran
	Position    *Position // a Replicat's place in its trail; nil if GoldenGate gives none
	SCN         SCN       // how far an Extract has read, where the release says so
}

// A Checkpoint is how far a process has durably got. What GoldenGate leaves out is zero or nil.
type Checkpoint struct {
	SCN   SCN       // the last record that an Extract has read
	Write *Position // the end of an Extract's trail
	Read  *Position // a Replicat's place in its trail
}

var (
	processName    = regexp.MustCompile(`^[A-Za-z_$][A-Za-z0-9_$]{0,7}$`)
	trailName      = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9]$`)
	credentialName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_#$]{0,29}$`)
	pathName       = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_.-]{0,31}$`)
)

// DefaultDomain is the credential domain that GoldenGate takes when none is named.
const DefaultDomain = "OracleGoldenGate"

// Validate refuses a name that GoldenGate would refuse, or would take as a wildcard.
func (p Process) Validate() error {
	if err := p.Kind.validate(); err != nil {
		return err
	}
	if !processName.MatchString(p.Name) {
		return fmt.Errorf("%s %.40q is %w: use 1 to 8 letters, digits, _ or $, with no digit first", p.Kind, p.Name, ErrBadName)
	}
	return nil
}

// Validate refuses a name that GoldenGate would refuse.
func (t Trail) Validate() error {
	if !trailName.MatchString(t.Name) {
		return fmt.Errorf("trail %.40q is %w: use a letter and then a letter or a digit", t.Name, ErrBadName)
	}
	return nil
}

// Validate refuses names that GoldenGate would refuse.
func (c Credentials) Validate() error {
	if c = c.inDomain(); !credentialName.MatchString(c.Domain) || !credentialName.MatchString(c.Alias) {
		return fmt.Errorf("alias %.70q is %w: use a letter and then up to 29 letters, digits, _, # or $ in each part", c.String(), ErrBadName)
	}
	return nil
}

func (c Credentials) inDomain() Credentials {
	c.Domain = cmp.Or(c.Domain, DefaultDomain)
	return c
}

// String is the name of the connection that goes with the alias.
func (c Credentials) String() string { return c.inDomain().Domain + "." + c.Alias }

// String is the trail as a parameter file names it.
func (t Trail) String() string {
	if t.Path == "" {
		return t.Name
	}
	return strings.TrimSuffix(t.Path, "/") + "/" + t.Name
}

func (k Kind) validate() error {
	if k != Extract && k != Replicat {
		return fmt.Errorf("kind %q is %w", k, ErrBadName)
	}
	return nil
}

func (k Kind) resource() string { return "/" + strings.ToLower(string(k)) + "s" }

// request addresses r to the process, or to a path below it.
func (p Process) request(r request) request {
	r.path, r.invalid = p.Kind.resource()+"/"+strings.ToUpper(p.Name)+r.path, p.Validate()
	return r
}

// request addresses r to a path below the alias's connection.
func (c Credentials) request(r request) request {
	r.path, r.invalid = "/connections/"+url.PathEscape(c.String())+r.path, c.Validate()
	return r
}
