package gg_test

import (
	"errors"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/ebrgate/ebrgate/gg"
)

func equal[T any](t interface {
	Helper()
	Errorf(string, ...any)
}, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

func TestStatusInEveryShape(t *testing.T) {
	at := time.Date(2026, 1, 5, 10, 0, 0, 120e6, time.UTC)
	for _, c := range []struct {
		p     gg.Process
		reply string
		want  gg.Status
	}{
		{insr, `"lastStarted":"2026-01-05t10:00:00.12z","position":{"sequence":"2","offset":"-2"}`, gg.Status{LastStarted: at, Position: &gg.Position{Sequence: 2, Offset: -2}}},
		{insr, `"lastStarted":"2026-01-05 11:00:00.120000+01:00","position":{"sequence":2}`, gg.Status{LastStarted: at}},
		{insr, `"position":{"sequence":2,"offset":null}`, gg.Status{}},
		{insx, `"position":9007199254740993`, gg.Status{SCN: 9007199254740993}},
		{insx, `"position":"1.5"`, gg.Status{SCN: 1<<32 + 5}},
		{insx, `"position":{"csn":"77"}`, gg.Status{SCN: 77}},
		{insx, `"position":"2026-01-05T10:00:00.1Z"`, gg.Status{}},
		{insx, `"position":1.5`, gg.Status{}},
		{insx, `"position":"1.4294967296"`, gg.Status{}},
	} {
		client, _ := newFake(t, routes{"*": responds(`{"status":"running",` + c.reply + `}`)})
		c.want.State = gg.Running
		equal(t, must(client.Status(t.Context(), c.p)), c.want)
	}
}

func TestMissingOnlyWhenTheListAgrees(t *testing.T) {
	none, listed := responds(`{"items":[{"name":"APPR"}]}`), responds(`{"items":[{"name":"INSR"}]}`)
	for name, c := range map[string]struct {
		routes           routes
		missing, passing bool
	}{
		"deleted":             {routes{"GET /replicats": none}, true, false},
		"404 with no body":    {routes{"GET /replicats": none, "*": raw(404, "")}, true, false},
		"created just now":    {routes{"GET /replicats": listed}, false, true},
		"wrong service":       {routes{"*": fails(404, "OGG-12031", "No such URL")}, false, false},
		"wrong deployment":    {routes{}, false, false},
		"proxy's 404":         {routes{"*": raw(404, "<html>")}, false, false},
		"the list is no list": {routes{"GET /replicats": responds(`{}`)}, false, false},
		"no state":            {routes{"*": responds(`{}`)}, false, false},
		"no response":         {routes{"*": raw(200, "")}, false, false},
	} {
		client, _ := newFake(t, c.routes)
		status, err := client.Status(t.Context(), insr)
		if (err == nil) != c.missing || status.State.Down() != c.missing || gg.IsTransient(err) != c.passing {
			t.Errorf("%s: %+v, %v", name, status, err)
		}
	}
}

func TestTheSlowestInputCounts(t *testing.T) {
	for inputs, want := range map[string]gg.SCN{
		`{"current":{"csn":90}},{"current":{"csn":"0.70"}}`: 70,
		`{"current":{"csn":90}},{"current":{"csn":null}}`:   0,
		`{"current":null},{"current":{"csn":90}}`:           0,
		`{"recovery":{"csn":90}}`:                           0,
	} {
		client, _ := newFake(t, routes{"*": responds(`{"current":{"input":[` + inputs + `]}}`)})
		equal(t, must(client.Checkpoint(t.Context(), insx)), gg.Checkpoint{SCN: want})
	}
}

func TestCommandsWithoutDataProveNothing(t *testing.T) {
	client, _ := newFake(t, routes{"*": responds(`{"reply":"OKNODOT\tYES"}`)})
	if end, err := client.LogEnd(t.Context(), insx); end || !errors.Is(err, gg.ErrUnsupported) {
		t.Errorf("LogEnd: %v, %v", end, err)
	}
	if _, err := client.Operations(t.Context(), insx); !errors.Is(err, gg.ErrUnsupported) {
		t.Errorf("Operations: %v", err)
	}
	equal(t, must(client.WritePosition(t.Context(), insx)), nil)
}

func TestOperationsCountEachRowOnce(t *testing.T) {
	client, _ := newFake(t, routes{"*": responds(`{"replyData":{"stats":[
		{"since":"startup"},
		{"sourceTable":"crew.\"Duty\"","since":"startup","operations":[{"operation":"insert","count":2.0},{"operation":"Updates","count":"3"},{"operation":"total","count":5},{"operation":"ignore","count":9}]},
		{"since":"2026-01-05T10:00:00Z","operations":[{"operation":"insert","count":1}]},
		{"sourceTable":"CREW.IDLE"}]}}`)})
	equal(t, must(client.Operations(t.Context(), insx)), map[string]int64{"CREW.DUTY": 5, "CREW.IDLE": 0})
}

func TestStatisticsOfAnUnknownShapeAreNotZero(t *testing.T) {
	for _, data := range []string{
		`{}`,
		`{"tables":[{"name":"CREW.DUTY","inserts":2}]}`,
		`{"stats":[{"sourceTable":"CREW.DUTY","operations":[{"operation":"totalInserts","count":2}]}]}`,
		`{"stats":[{"sourceTable":"CREW.DUTY","operations":[{"operation":"inserts","value":2}]}]}`,
		`{"stats":[{"table":"CREW.DUTY","operations":[{"operation":"inserts","count":2}]}]}`,
	} {
		client, _ := newFake(t, routes{"*": responds(`{"replyData":` + data + `}`)})
		if counts, err := client.Operations(t.Context(), insx); !errors.Is(err, gg.ErrUnsupported) {
			t.Errorf("%s: %v, %v", data, counts, err)
		}
	}
}

func TestNumbersSurviveEverySpelling(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		scn := rapid.Uint64Range(1, 1<<63-1).Draw(rt, "scn")
		at := gg.Position{Sequence: rapid.Int64Range(0, 999999999).Draw(rt, "sequence"), Offset: rapid.Int64Range(-2, 1<<31-1).Draw(rt, "offset")}
		csn := rapid.SampledFrom([]string{fmt.Sprint(scn), fmt.Sprintf(`"%d"`, scn), fmt.Sprintf(`"%d.%d"`, scn>>32, uint32(scn))}).Draw(rt, "csn")
		number := rapid.SampledFrom([]string{`%d`, `"%d"`}).Draw(rt, "number")
		client, f := newFake(t, routes{"*": responds(fmt.Sprintf(
			`{"current":{"input":[{"current":{"csn":%s}}],"output":[{"current":{"sequence":`+number+`,"offset":`+number+`}}]}}`, csn, at.Sequence, at.Offset))})
		equal(rt, must(client.Checkpoint(t.Context(), insx)), gg.Checkpoint{SCN: gg.SCN(scn), Write: &at})
		must(0, client.StartAfter(t.Context(), gg.Process{Kind: gg.Replicat, Name: "insr"}, gg.SCN(scn)))
		equal(rt, f.bodies[1], fmt.Sprintf(`{"name":"start","processType":"replicat","processName":"INSR","after":%d}`, scn))
	})
}

// FuzzReply checks that no reply panics a read, and that none but a 2xx is believed.
func FuzzReply(f *testing.F) {
	for _, response := range []string{
		`{"status":"running","lastStarted":"2026-01-05T10:00:00Z","position":{"sequence":1,"offset":2}}`,
		`{"current":{"input":[{"current":{"csn":"0.7","sequence":1,"offset":2}},{}],"output":[{"current":null}]}}`,
		`{"config":["USERID a, PASSWORD b"],"source":{"name":"x/ia"},"targets":[{"name":"ia"}],"managedProcessSettings":{"autoStart":{"delay":"1"}}}`,
		`{"replyData":{"allRecordsProcessed":true,"stats":[{"sourceTable":"A.B","operations":[{"operation":"insert","count":1e400}]}]}}`,
		`{"items":[{"name":"INSR"}],"lines":["Process id: 1"],"tables":["A.B",{"loggingEnabled":true}],"currentScn":{"csn":1}}`,
	} {
		f.Add(uint8(0), `{"messages":[],"response":`+response+`}`)
	}
	f.Add(uint8(204), `{"messages":[{"code":"OGG-12029","severity":"ERROR","title":"&#x27;"}]}`)
	f.Fuzz(func(t *testing.T, n uint8, body string) {
		status := http.StatusOK + int(n)
		client, _ := newFake(t, routes{"*": raw(status, body)})
		ctx, db := t.Context(), gg.Credentials{Alias: "src"}
		for _, p := range []gg.Process{insx, insr} {
			for i, err := range []error{
				errOf(client.Status(ctx, p)), errOf(client.Checkpoint(ctx, p)), errOf(client.Definition(ctx, p)),
				errOf(client.LogEnd(ctx, p)), errOf(client.Operations(ctx, p)), errOf(client.WritePosition(ctx, p)),
				errOf(client.CurrentSCN(ctx, db)), errOf(client.HasLogging(ctx, db, "A.B")), errOf(client.HasCheckpointTable(ctx, db, "A.B")),
			} {
				if err == nil && status >= 300 {
					t.Errorf("read %d believed HTTP %d", i, status)
				}
			}
		}
	})
}

func errOf[T any](_ T, err error) error { return err }
