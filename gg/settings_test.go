package gg_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/ebrgate/ebrgate/gg"
)

func decoded(text string) (value map[string]any) {
	must(0, json.Unmarshal([]byte(text), &value))
	return value
}

func TestARecreatedProcessKeepsEverySettingAndNoState(t *testing.T) {
	const shared = `"config":["A","B"],"credentials":{"domain":"D","alias":"src"},"description":"ours","critical":true,"intent":"N-Way","encryptionProfile":"LocalWallet",`
	const managed = `"managedProcessSettings":{"autoStart":{"enabled":true,"delay":5},"autoRestart":{"enabled":true,"onSuccess":false,"delay":0,"retries":0,"window":60,"disableOnFailure":false}}`
	for name, c := range map[string]struct {
		p             gg.Process
		version       string
		read, created string
	}{
		"Extract on 19c": {
			insx, "19.1.0.0.4",
			`"type":"Integrated","source":"tranlogs","begin":{"at":{"csn":5}},"registration":{"csn":4,"containers":["PDB1"],"share":true,"optimized":true},
			"miningCredentials":{"domain":"D","alias":"mine"},"targets":[{"name":"ia","path":"//","sizeMB":"50","sequence":3,"offset":9},{"name":"far/ib","remote":true}],` + managed,
			`"source":{"tranlogs":"integrated"},"begin":"now","registration":{"containers":["PDB1"],"share":true,"optimized":true},
			"miningCredentials":{"domain":"D","alias":"mine"},"targets":[{"name":"ia","sizeMB":50},{"name":"ib","path":"far/","remote":true}],` + managed,
		},
		"Extract on 26ai": {
			insx, "23.26.1",
			`"source":{"tranlogs":"integrated"},"registration":"none","targets":[{"name":"ia","path":"north/"}],"managedProcessSettings":"ogg:managedProcessSettings:Default"`,
			`"source":"tranlogs","begin":"now","registration":{"optimized":false},"targets":[{"name":"ia","path":"north/"}],"managedProcessSettings":"ogg:managedProcessSettings:Default"`,
		},
		"classic Extract": {
			insx, "19.1",
			`"source":{"tranlogs":"classic"},"targets":[{"name":"ia"}]`,
			`"source":{"tranlogs":"classic"},"begin":"now","registration":"none","targets":[{"name":"ia"}]`,
		},
		"Replicat": {
			insr, "",
			`"source":{"name":"ia"},"begin":{"sequence":3,"offset":9},"checkpoint":{"table":"GG.CHKPT"},"mode":{"type":"integrated","parallel":true,"maxThreads":"4"}`,
			`"source":{"name":"ia"},"begin":"now","checkpoint":{"table":"GG.CHKPT"},"mode":{"type":"integrated","parallel":true,"maxThreads":4},"registration":"standard"`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			client, f := newFake(t, routes{
				"GET /config/summary": responds(`{"build":{"version":"` + c.version + `"}}`),
				"*":                   responds(`{"status":"running",` + shared + c.read + `}`),
			})
			var journalled gg.Definition
			must(0, json.Unmarshal([]byte(toJSON(must(client.Definition(t.Context(), c.p)))), &journalled))
			must(0, client.Create(t.Context(), journalled))
			equal(t, decoded(f.bodies[len(f.bodies)-1]), decoded(`{"status":"stopped",`+shared+c.created+`}`))
		})
	}
}

func TestEffectiveSettings(t *testing.T) {
	const profiles = "GET /config/types/ogg:managedProcessSettings/values/ogg:managedProcessSettings:"
	const descriptions = "GET /config/types/ogg:configDataDescription/values"
	isDefault := routes{descriptions: responds(`{"items":[{"name":"other"},{"name":"ogg:managedProcessSettings:HA"}]}`), descriptions + "/ogg:managedProcessSettings:HA": responds(`{"isDefault":true}`)}
	ha := &gg.SelfStart{AutoStart: true, Profile: "HA"}
	for name, c := range map[string]struct {
		setting string
		more    routes
		want    *gg.SelfStart
	}{
		"inline beats the default":  {`{"autoRestart":{"enabled":true}}`, isDefault, &gg.SelfStart{AutoRestart: true}},
		"named in full":             {`"ogg:managedProcessSettings:HA"`, nil, ha},
		"named bare":                {`"HA"`, nil, ha},
		"none does not mean off":    {`null`, isDefault, ha},
		"nor does an empty object":  {`{}`, isDefault, ha},
		"the preset":                {`null`, nil, &gg.SelfStart{Profile: "Default"}},
		"an unknown profile":        {`"Gone"`, nil, nil},
		"a profile of unknown form": {`"HA"`, routes{profiles + "HA": responds(`{"start":"always"}`)}, nil},
		"the wrong service":         {`null`, routes{descriptions: fails(404, "OGG-12031", "No such URL")}, nil},
		"denied":                    {`null`, routes{descriptions: raw(403, "")}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			client, f := newFake(t, routes{
				"GET /replicats/INSR": responds(`{"managedProcessSettings":` + c.setting + `}`),
				profiles + "HA":       responds(`{"autoStart":{"enabled":true}}`),
				profiles + "Default":  responds(`{"autoStart":{"enabled":false},"autoRestart":{"enabled":false}}`),
			})
			for call, reply := range c.more {
				f.routes[call] = reply
			}
			d := must(client.Definition(t.Context(), insr))
			equal(t, d.Effective, c.want)
			equal(t, d.Unresolved != "", c.want == nil)
		})
	}

	client, _ := newFake(t, routes{"GET /replicats/INSR": responds(`{}`), "*": raw(503, "")})
	if _, err := client.Definition(t.Context(), insr); !gg.IsTransient(err) {
		t.Errorf("an outage gave %v", err)
	}
}

func TestServiceManagerIsNotAskedAboutTrails(t *testing.T) {
	client, _ := newFake(t, routes{
		"GET /services/v2/config/health": responds(`{"serviceName":"ServiceManager"}`),
		"GET /services/v2/trails":        responds(`{"items":[]}`),
		"*":                              http.RedirectHandler("/", http.StatusFound).ServeHTTP,
	}, func(o *gg.Options) { o.URL = "https://gg.test" })
	if _, err := client.StoredTrails(t.Context()); !errors.Is(err, gg.ErrUnsupported) || !strings.Contains(err.Error(), "adminsrvr") {
		t.Fatal(err)
	}
}

func TestTasks(t *testing.T) {
	client, _ := newFake(t, routes{
		"GET /tasks":      responds(`{"items":[{"name":"tidy"},{"name":"wake"}]}`),
		"GET /tasks/tidy": responds(`{"command":{"name":"purge","trails":[{"name":"e*"}],"useCheckpoints":false}}`),
		"GET /tasks/wake": responds(`{"enabled":false,"command":{"name":"start","processName":"*"}}`),
	})
	equal(t, must(client.Tasks(t.Context())), []gg.Task{
		{Name: "tidy", Enabled: true, Command: "purge", Trails: []gg.Trail{{Name: "e*"}}, UseCheckpoints: new(false)},
		{Name: "wake", Command: "start", Process: "*"},
	})
}

func TestAPrintedDefinitionShowsNoParameter(t *testing.T) {
	d := gg.Definition{Process: insr, Config: []string{"PASSWORD hunter22"}}
	equal(t, fmt.Sprintf("%v %+v %s", d, &d, d), "Replicat INSR Replicat INSR Replicat INSR")
}

func TestRole(t *testing.T) {
	client, f := newFake(t, routes{"GET /currentuser": responds(`{"role":"Operator"}`)})
	role := must(client.Role(t.Context()))
	equal(t, []bool{role.Includes(gg.RoleOperator), role.Includes(gg.RoleAdministrator)}, []bool{true, false})
	f.routes["GET /currentuser"] = responds(`{"role":"All"}`)
	equal(t, errors.Is(errOf(client.Role(t.Context())), gg.ErrUnsupported), true)
}
