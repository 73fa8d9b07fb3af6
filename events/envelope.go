package events

import (
	"cmp"
	"errors"
	"fmt"
	"mime"
	"net/url"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/cloudevents/sdk-go/v2/event"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A FieldError says which part of an event is wrong.
type FieldError struct {
	Field string // such as "id" or "data.run"; "body" for the whole
	Err   error
}

func (e *FieldError) Error() string { return e.Field + ": " + e.Err.Error() }
func (e *FieldError) Unwrap() error { return e.Err }

func fieldError(field string, err error) error {
	if err == nil {
		return nil
	}
	return &FieldError{field, err}
}

// envelope is the attributes that ebrgate reads, as they arrived. The SDK's own
// reader is not used: it lets the last of two types win, and names no field.
type envelope struct {
	SpecVersion string         `json:"specversion"`
	ID          string         `json:"id"`
	Source      string         `json:"source"`
	Type        string         `json:"type"`
	Time        *string        `json:"time"`
	ContentType *string        `json:"datacontenttype"`
	CausationID string         `json:"causationid"`
	Data        jsontext.Value `json:"data"`
	DataBase64  []byte         `json:"data_base64"`
	Trace
}

// headers are those of a NATS message or an HTTP request.
type headers map[string][]string

// values ignores the case of the name, which NATS keeps as it was sent.
func (h headers) values(name string) (all []string) {
	for key, values := range h {
		if len(key) == len(name) && strings.EqualFold(key, name) {
			all = append(all, values...)
		}
	}
	return all
}

// only is the header's value, or empty unless there is exactly one.
func (h headers) only(name string) string {
	if values := h.values(name); len(values) == 1 {
		return values[0]
	}
	return ""
}

// readEnvelope reads a message in structured or binary mode.
func readEnvelope(h headers, body []byte) (e envelope, err error) {
	if len(body) > MaxSize {
		return e, fieldError("body", fmt.Errorf("has %d bytes; the limit is %d", len(body), MaxSize))
	}
	body, _, err = transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), body)
	if err != nil || !utf8.Valid(body) {
		return e, fieldError("body", errors.New("must be UTF-8 text"))
	}
	if h.values("ce-specversion") == nil || strings.HasPrefix(strings.ToLower(h.only("content-type")), "application/cloudevents") {
		err = e.readStructured(body)
	} else {
		err = e.readBinary(h, body)
	}
	// The event's own trace is the originating one; the message's stands in for it.
	if e.Trace = e.valid(); e.Parent == "" {
		e.Trace = Trace{h.only("traceparent"), strings.Join(h.values("tracestate"), ",")}.valid()
	}
	return e, err
}

func (e *envelope) readStructured(body []byte) error {
	if err := unmarshal("", body, e); err != nil || e.DataBase64 == nil {
		return err
	}
	if e.Data != nil {
		return fieldError("data_base64", errors.New("must not be sent together with data"))
	}
	e.Data = e.DataBase64
	return nil
}

func (e *envelope) readBinary(h headers, body []byte) error {
	at, contentType := "", h.only("content-type")
	for _, attribute := range []struct {
		name  string
		value *string
	}{
		{"specversion", &e.SpecVersion}, {"id", &e.ID}, {"source", &e.Source}, {"type", &e.Type}, {"time", &at},
		{"datacontenttype", &contentType}, {"causationid", &e.CausationID},
		{"traceparent", &e.Parent}, {"tracestate", &e.State},
	} {
		values := h.values("ce-" + attribute.name)
		if len(values) == 0 {
			continue
		}
		if len(values) > 1 {
			return fieldError(attribute.name, errRepeated)
		}
		raw := values[0]
		if len(raw) >= 2 && raw[0] == '"' && raw[len(raw)-1] == '"' {
			raw = raw[1 : len(raw)-1]
		}
		value, err := url.PathUnescape(raw)
		if err != nil && !strings.HasPrefix(attribute.name, "trace") {
			return fieldError(attribute.name, errors.New("must be percent-encoded in a header: write % as %25"))
		}
		*attribute.value = value
	}
	if at != "" {
		e.Time = &at
	}
	if contentType != "" {
		e.ContentType = &contentType
	}
	e.Data = body
	return nil
}

// decodeData checks what every event shares, fills in data and returns the event's time.
func decodeData[Data Install | Outcome](e *envelope, data *Data) (at time.Time, err error) {
	if e.SpecVersion != event.CloudEventsVersionV1 {
		return at, fieldError("specversion", errors.New(`must be "1.0"`))
	}
	if e.Time != nil {
		if at, err = time.Parse(time.RFC3339Nano, strings.ToUpper(*e.Time)); err != nil {
			return at, fieldError("time", errTime)
		}
	}
	if e.ContentType != nil && !isJSON(*e.ContentType) {
		return at, fieldError("datacontenttype", errors.New("must be application/json; in binary mode it is the Content-Type header"))
	}
	if len(e.Data) == 0 {
		return at, fieldError("data", errRequired)
	}
	return at.UTC(), unmarshal("data", e.Data, data)
}

func isJSON(contentType string) bool {
	if contentType == event.ApplicationJSON {
		return true
	}
	media, _, _ := mime.ParseMediaType(contentType)
	return strings.HasSuffix(media, "/json") || strings.HasSuffix(media, "+json")
}

var (
	errRepeated = errors.New("must not be sent twice")
	errTime     = errors.New("must be an RFC 3339 time, such as 2027-01-01T22:00:00Z")
)

// unmarshal reads JSON by its exact names, refuses a repeated one, and names the field at fault.
func unmarshal[T any](path string, text []byte, into *T) error {
	err := json.Unmarshal(text, into)
	if err == nil {
		return nil
	}
	var within jsontext.Pointer
	if wrong, ok := errors.AsType[*json.SemanticError](err); ok {
		within, err = wrong.JSONPointer, fmt.Errorf("must not be %s", kindOf(wrong.JSONKind))
		if wrong.Err != nil {
			err = fmt.Errorf("is not valid: %.200s", wrong.Err.Error())
		}
	} else if broken, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		err = fmt.Errorf("is not JSON at byte %d: %.200s", broken.ByteOffset, broken.Err.Error())
		if errors.Is(broken, jsontext.ErrDuplicateName) {
			within, err = broken.JSONPointer, errRepeated
		}
	}
	// A repeated name is the sender's text, on its way to logs and terminals.
	field := strings.Trim(path+strings.ReplaceAll(string(within), "/", "."), ".")
	return fieldError(cmp.Or(validText(field, MaxRunLength), "body"), err)
}

func kindOf(kind jsontext.Kind) string {
	switch kind {
	case '{':
		return "an object"
	case '[':
		return "an array"
	case 't', 'f':
		return "a boolean"
	default:
		return "a " + kind.String()
	}
}
