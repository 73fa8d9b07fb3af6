package gg

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	severityInfo    = "INFO"
	severityWarning = "WARNING"
	severityError   = "ERROR"
)

// A reply is the envelope of every answer.
type reply struct {
	Schema   string `json:"$schema"`
	Messages []message
	Response json.RawMessage

	status     int
	retryAfter time.Duration
}

type message struct{ Code, Severity, Title string }

// decode reads a body. That of a failure may be anything, such as a proxy's page.
func (r *reply) decode(body []byte) error {
	if len(bytes.TrimSpace(body)) == 0 {
		return nil
	}
	if err := json.Unmarshal(body, r); err != nil && r.status/100 == 2 {
		return fmt.Errorf("%w: it is not the Admin API's JSON; check the URL", ErrBadReply)
	}
	return nil
}

func (r reply) fromGoldenGate() bool { return r.Schema != "" || r.Messages != nil }
func (r reply) succeeded() bool      { return r.status/100 == 2 && !r.hasError() }

func (r reply) hasError() bool {
	return slices.ContainsFunc(r.Messages, func(m message) bool { return strings.EqualFold(m.Severity, severityError) })
}

// retryAfter reads the header's seconds or date, up to an hour.
func retryAfter(header string, now time.Time) time.Duration {
	var wait time.Duration
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		wait = time.Duration(seconds) * time.Second
	} else if at, err := http.ParseTime(header); err == nil {
		wait = at.Sub(now)
	}
	return min(max(wait, 0), time.Hour)
}

func present(raw json.RawMessage) bool { return len(raw) > 0 && string(raw) != "null" }

// decodeAs decodes a value that the API gives in several shapes, if it has this one.
func decodeAs[T any](raw json.RawMessage) (value T, ok bool) {
	ok = present(raw) && json.Unmarshal(raw, &value) == nil
	return value, ok
}

// A collection is a list of resources.
type collection struct {
	Schema string `json:"$schema"`
	Items  []struct{ Name, Path string }
}

func (c *collection) UnmarshalJSON(data []byte) error {
	type plain collection
	if err := json.Unmarshal(data, (*plain)(c)); err != nil {
		return err
	}
	if c.Items == nil && c.Schema != "ogg:collection" {
		return fmt.Errorf("schema %.40q is not a list", c.Schema)
	}
	return nil
}

func (c collection) names() []string {
	names := make([]string, len(c.Items))
	for i, item := range c.Items {
		names[i] = item.Name
	}
	return names
}

// An integer is a whole number, which some releases quote.
type integer int64

func (n *integer) UnmarshalJSON(data []byte) error {
	if !present(data) {
		return nil
	}
	value, err := strconv.ParseInt(strings.Trim(string(data), `"`), 10, 64)
	if err != nil {
		return fmt.Errorf("%.40q is not a whole number", data)
	}
	*n = integer(value)
	return nil
}

// parseSCN reads a decimal SCN, or one written as wrap.base. Anything else is unknown.
func parseSCN(text string) SCN {
	high, low, split := strings.Cut(text, ".")
	if !split {
		n, err := strconv.ParseUint(text, 10, 63)
		if err != nil {
			return 0
		}
		return SCN(n)
	}
	wrap, err1 := strconv.ParseUint(high, 10, 31)
	base, err2 := strconv.ParseUint(low, 10, 32)
	if err1 != nil || err2 != nil {
		return 0
	}
	return SCN(wrap<<32 | base)
}

// scnOf finds the SCN in a number, a string, or an object with a csn.
func scnOf(raw json.RawMessage) SCN {
	if object, ok := decodeAs[struct{ CSN json.RawMessage }](raw); ok {
		raw = object.CSN
	}
	if text, ok := decodeAs[string](raw); ok {
		return parseSCN(text)
	}
	if bytes.ContainsRune(raw, '.') { // a fraction, not wrap.base
		return 0
	}
	return parseSCN(string(raw))
}

// maxSCN is the largest that the API takes.
const maxSCN SCN = math.MaxInt64

// positionOf finds a trail position. It is nil unless both sequence and offset are there.
func positionOf(raw json.RawMessage) *Position {
	p, ok := decodeAs[struct{ Sequence, Offset *integer }](raw)
	if !ok || p.Sequence == nil || p.Offset == nil {
		return nil
	}
	return &Position{Sequence: int64(*p.Sequence), Offset: int64(*p.Offset)}
}

// trailOf tidies a trail as replies give it: from 23ai the name may hold the
// directory, and OCI writes the default directory as "//".
func trailOf(name, dir string) Trail {
	inName, name := path.Split(name)
	if strings.Trim(dir, "/") == "" {
		dir = inName
	}
	return Trail{Name: name, Path: dir}
}

// timeOf reads RFC 3339, also in lower case or with a space for the T, as the API writes it.
func timeOf(text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	return time.Parse(time.RFC3339, strings.Replace(strings.ToUpper(text), " ", "T", 1))
}
