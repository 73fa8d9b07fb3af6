package events

import (
	"bytes"
	"encoding/json"
	"net/url"
	"time"

	"github.com/cloudevents/sdk-go/v2/event"
	"github.com/cloudevents/sdk-go/v2/types"
)

// ContentType marks a structured CloudEvent, the form that ebrgate sends.
const ContentType = event.ApplicationCloudEventsJSON

const usualAttributesSize = 320

// attributes is what ebrgate writes around an event's data.
type attributes struct {
	id, source, typ, causation string
	at                         time.Time
	gate                       Gate
	run                        RunID
	trace                      Trace
}

// encodeStructured writes a validated event in structured mode. The same input gives the same bytes.
//
// It fills in the SDK's context directly. The setters would trim the id and
// respell the source, and those two are the event's identity.
func encodeStructured[Data Install | Outcome](a attributes, data *Data) ([]byte, error) {
	encoded, err := json.Marshal(data)
	if err != nil {
		return nil, fieldError("data", err)
	}
	context := &event.EventContextV1{
		ID: a.id, Source: types.URIRef{URL: url.URL{Opaque: a.source}}, Type: a.typ,
		DataContentType: event.StringOfApplicationJSON(), Extensions: map[string]any{},
	}
	if !a.at.IsZero() {
		context.Time = &types.Timestamp{Time: a.at}
	}
	for _, extension := range [...]struct{ name, value string }{
		{"partitionkey", string(a.gate)}, {"correlationid", string(a.run)}, {"causationid", a.causation},
		{"traceparent", a.trace.Parent}, {"tracestate", a.trace.State},
	} {
		if extension.value != "" {
			context.Extensions[extension.name] = extension.value
		}
	}
	body := bytes.NewBuffer(make([]byte, 0, len(encoded)+usualAttributesSize))
	err = event.WriteJson(&event.Event{Context: context, DataEncoded: encoded}, body)
	return body.Bytes(), err
}
