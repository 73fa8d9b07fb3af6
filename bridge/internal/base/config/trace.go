package config

import "github.com/ebrgate/ebrgate/events"

// Trace is the caller's trace context, in the variables that OpenTelemetry defines.
func (e Env) Trace() events.Trace {
	return events.Trace{Parent: e.lookup("TRACEPARENT"), State: e.lookup("TRACESTATE")}
}
