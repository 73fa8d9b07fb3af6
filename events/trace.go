package events

import (
	"regexp"
	"strings"
)

// Trace is a W3C trace context, carried from a publisher to the outcome.
type Trace struct {
	Parent string `json:"traceparent,omitempty"`
	State  string `json:"tracestate,omitempty"`
}

var traceParentPattern = regexp.MustCompile(`^[0-9a-f]{2}-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}$`)

// valid drops what is malformed, as W3C asks: a bad trace must not get an install event rejected.
func (t Trace) valid() Trace {
	if !traceParentPattern.MatchString(t.Parent) {
		return Trace{}
	}
	parts := strings.Split(t.Parent, "-")
	if version, trace, span := parts[0], parts[1], parts[2]; version == "ff" || strings.Trim(trace, "0") == "" || strings.Trim(span, "0") == "" {
		return Trace{}
	}
	return Trace{t.Parent, validText(t.State, MaxTextLength)}
}
