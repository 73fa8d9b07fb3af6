package gg

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"strings"
)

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
