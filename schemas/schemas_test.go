package schemas_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v4"
	"pgregory.net/rapid"

	"github.com/ebrgate/ebrgate/events"
	"github.com/ebrgate/ebrgate/events/eventstest"
	"github.com/ebrgate/ebrgate/schemas"
)

type object = map[string]any

// A contract is a schema and the code that it describes.
type contract struct {
	file   string
	draw   func(*rapid.T) ([]byte, error)
	decode func([]byte) error
}

var contracts = []contract{
	{
		schemas.Install,
		func(t *rapid.T) ([]byte, error) { return eventstest.Install(t).Encode() },
		func(body []byte) error { _, err := events.DecodeInstall(nil, body); return err },
	},
	{
		schemas.Outcome,
		func(t *rapid.T) ([]byte, error) { return eventstest.Outcome(t).Encode() },
		func(body []byte) error { _, err := events.DecodeOutcome(body); return err },
	},
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func parse(text []byte) object { return must(jsonschema.UnmarshalJSON(bytes.NewReader(text))).(object) }

func (c contract) compile(t *testing.T) (object, *jsonschema.Schema) {
	document := parse(must(schemas.FS.ReadFile(c.file)))
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	if err := compiler.AddResource(c.file, document); err != nil {
		t.Fatal(err)
	}
	return document, must(compiler.Compile(c.file))
}

// anyMember is the schema of every member of a map, or nil.
func anyMember(schema *jsonschema.Schema) *jsonschema.Schema {
	described, _ := schema.AdditionalProperties.(*jsonschema.Schema)
	return described
}

// members lists the path of every member that a schema describes, and of one in each map.
func members(schema *jsonschema.Schema, prefix string) (paths []string) {
	if described := anyMember(schema); described != nil {
		paths = append(members(described, prefix+"T."), prefix+"T")
	}
	for _, name := range slices.Sorted(maps.Keys(schema.Properties)) {
		paths = append(append(paths, prefix+name), members(schema.Properties[name], prefix+name+".")...)
	}
	return paths
}

func undescribed(schema *jsonschema.Schema, event object) (names []string) {
	for name, value := range event {
		if described := cmp.Or(schema.Properties[name], anyMember(schema)); described == nil {
			names = append(names, name)
		} else if inner, ok := value.(object); ok {
			names = append(names, undescribed(described, inner)...)
		}
	}
	return names
}

func TestWhatWeSendIsValidAndDescribed(t *testing.T) {
	for _, c := range contracts {
		_, schema := c.compile(t)
		rapid.Check(t, func(t *rapid.T) {
			event := parse(must(c.draw(t)))
			if err := schema.Validate(event); err != nil {
				t.Fatal(err)
			}
			if names := undescribed(schema, event); names != nil {
				t.Fatalf("%s does not describe %v", c.file, names)
			}
		})
	}
}

type absent struct{}

// odd values lie on both sides of every rule.
var odd = []any{
	absent{}, nil, true, json.Number("0"), json.Number("7"), json.Number("-1"), json.Number("1.5"),
	object{}, []any{}, []any{"a"}, []any{true},
	"", " ", "0", "007", "-1", "+1", "1.0", "a", "A", "-a", "a.b", "a b", "a\n", "a\u0085", "é", "%zz", ":", "urn:a", "9223372036854775807",
	strings.Repeat("9", 20), strings.Repeat("a", 32), strings.Repeat("a", 33), strings.Repeat("😀", 128), strings.Repeat("😀", 129),
	strings.Repeat("a", 256), strings.Repeat("a", 257), strings.Repeat("a", 1024), strings.Repeat("a", 1025),
	"2027-01-01T22:00:00+01:00", "2027-02-30T22:00:00Z", "2027-01-01", "application/vnd.ems+json; charset=utf-8", "text/plain",
	events.Started.Type(), events.Held.Type(), events.Alert.Type(),
}

// agree gives one member another value and compares the two judgements.
func (c contract) agree(t rapid.TB, schema *jsonschema.Schema, body []byte, path string, value any) {
	event := parse(body)
	names, parent := strings.Split(path, "."), event
	for _, name := range names[:len(names)-1] {
		if parent[name] == nil {
			parent[name] = object{}
		}
		parent = parent[name].(object)
	}
	if name := names[len(names)-1]; value == (absent{}) {
		delete(parent, name)
	} else {
		parent[name] = value
	}
	bySchema, byCode := schema.Validate(event), c.decode(must(json.Marshal(event)))
	if (bySchema == nil) != (byCode == nil) {
		t.Errorf("%s with %s = %.40q:\nschema: %v\ncode: %v", c.file, path, must(json.Marshal(value)), bySchema, byCode)
	}
}

func TestSchemaAndCodeAgreeOnEveryMember(t *testing.T) {
	for _, c := range contracts {
		document, schema := c.compile(t)
		for _, example := range document["examples"].([]any) {
			body := must(json.Marshal(example))
			if err := c.decode(body); err != nil {
				t.Fatalf("the example in %s: %v", c.file, err)
			}
			for _, path := range members(schema, "") {
				for _, value := range odd {
					c.agree(t, schema, body, path, value)
				}
			}
		}
	}
}

func TestSchemaAndCodeAgreeOnAnyEvent(t *testing.T) {
	for _, c := range contracts {
		_, schema := c.compile(t)
		paths := rapid.SampledFrom(members(schema, ""))
		rapid.Check(t, func(t *rapid.T) {
			body, path := must(c.draw(t)), paths.Draw(t, "path")
			for _, value := range odd {
				c.agree(t, schema, body, path, value)
			}
		})
	}
}

func TestAsyncAPINamesTheRealSubjects(t *testing.T) {
	var document struct {
		Channels map[string]struct {
			Address, Description string
			Parameters           map[string]struct{ Enum []string }
		}
	}
	if err := yaml.Load(must(schemas.FS.ReadFile(schemas.AsyncAPI)), &document); err != nil {
		t.Fatal(err)
	}
	installs, outcomes := document.Channels["installs"], document.Channels["outcomes"]
	if want := events.InstallSubject("{gate}", "{token}"); installs.Address != want || !strings.Contains(installs.Description, events.InstallStream) {
		t.Errorf("got %+v, want %s in %s", installs, want, events.InstallStream)
	}
	rapid.Check(t, func(t *rapid.T) {
		o := eventstest.Outcome(t)
		key := "none"
		if o.Run != "" {
			key = o.Run.Key()
		}
		address := strings.NewReplacer("{deployment}", string(o.Deployment), "{gate}", string(o.Gate), "{kind}", string(o.Kind), "{runKey}", key).Replace(outcomes.Address)
		if address != o.Subject() || !slices.Contains(outcomes.Parameters["kind"].Enum, string(o.Kind)) || !strings.Contains(outcomes.Description, events.OutcomeStream) {
			t.Fatalf("%+v does not cover %s", outcomes, o.Subject())
		}
	})
}
