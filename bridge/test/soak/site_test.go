//go:build linux

package soak

import (
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit/bustest"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit/rig"
	"github.com/ebrgate/ebrgate/events"
	"github.com/ebrgate/ebrgate/gg/sim"
)

// North's services connect to the hubs, and south's to the leaf node.
var regions = []events.Deployment{"north", "south"}

// A table converges for all gates of its source or for none, so the plain gates have a site of their own.
const plainSite events.Deployment = "east"

const plainGates = 2

func upper(region events.Deployment) string { return strings.ToUpper(string(region)) }

// A site is all that the soak runs.
type site struct {
	*rig.Rig
	t                  *testing.T
	cluster            *cluster
	logs               string
	gates              []*rig.Gate
	cabins             map[events.Deployment]*cabin
	tailers, actuators []*service
	judge              *judge

	begun, settled atomic.Int64 // runs
	ended          sync.Map     // by run, the time at which its end was marked
	installs       sync.Map     // by run
	tally          tally
}

// A service is one of the two tailers or the two actuators of a region.
type service struct {
	name    string // also an actuator's GoldenGate user, which tells its calls from the other's
	region  events.Deployment
	words   []string
	process *rig.Process
}

func startSite(t *testing.T, runs int64) *site {
	s := &site{t: t, logs: t.ArtifactDir(), cabins: map[events.Deployment]*cabin{}}
	s.judge = &judge{site: s, found: map[string]harm{}, seen: map[seatAt]seat{}}
	s.cluster = startCluster(t, s.logs)
	t.Setenv("SSL_CERT_FILE", s.cluster.CA) // the rig's own connections take nothing but a URL
	login := "tls://admin:" + s.cluster.Login("", bustest.Admin)["NATS_PASSWORD"] + "@"
	s.Rig = rig.New(t, rig.Options{
		Sites: []string{"north", "south", "east"}, NATS: strings.ReplaceAll(s.cluster.HubURL(), "tls://", login), Patience: 3 * time.Minute,
	})
	for _, region := range regions {
		s.cabins[region] = s.newCabin(region, seatsPerRun*(runs/2+200))
	}
	gatesFile := s.gatesFile()
	s.Configure(gatesFile)
	s.Must(s.as(bustest.Setup, "north", "setup")...)
	for _, g := range s.Config().Gates {
		s.gates = append(s.gates, s.Gate(string(g.Name)))
	}

	for _, region := range regions {
		for i := range 2 {
			s.tailers = append(s.tailers, s.serve(fmt.Sprint("tailer-", region, i), region,
				s.as(bustest.Tailer, region, "EBRGATE_SOURCE="+string(region), "tailer")))

			name := fmt.Sprint("actuator-", region, i)
			s.Region(region).Deployment.AddUser(name, sim.AdminPassword, sim.RoleOperator)
			own := testkit.TempFile(t, "gates.yaml", strings.ReplaceAll(gatesFile, sim.AdminUser, name))
			s.actuators = append(s.actuators, s.serve(name, region,
				s.as(bustest.Actuator, region, "EBRGATE_CONFIG="+own, "EBRGATE_DEPLOYMENT="+string(region), "actuator")))
		}
	}
	for i := range 2 {
		// The successor of an actuator that dies in a plain gate's call waits for that call's deadline.
		s.actuators = append(s.actuators, s.serve(fmt.Sprint("actuator-", plainSite, i), plainSite,
			s.as(bustest.Actuator, plainSite, "EBRGATE_CALL_TIMEOUT=10s", "EBRGATE_DEPLOYMENT="+string(plainSite), "actuator")))
	}
	return s
}

// gatesFile makes each region a source with converging gates, and a target of both sources.
func (s *site) gatesFile() string {
	sources, gates := "sources:\n", "gates:\n"
	addSource := func(at events.Deployment, tables string, targets ...events.Deployment) {
		var entries []string
		for _, target := range targets {
			entries = append(entries, fmt.Sprintf("%s: {%s, checkpoint_table: %s}", target, s.TargetLogin(target), sim.CheckpointTable))
		}
		sources += fmt.Sprintf("  %s: {%s, tables: [%s], target_schema: %s, targets: {%s},\n    app: {extract: %.1[6]sAPPX, replicat: %.1[6]sAPPR, trail: a%.1[1]s}}\n",
			at, s.Login(at), tables, sim.TargetSchema, strings.Join(entries, ", "), upper(at))
	}
	addGate := func(at events.Deployment, i int, name, keys string) {
		gates += fmt.Sprintf("  %[1]s-%[2]s: {source: %[1]s, user: INSTALL_%[3]d, extract: %.1[4]s%[3]dX, replicat: %.1[4]s%[3]dR, trail: %.1[1]s%[5]c, %[6]s}\n",
			at, name, i, upper(at), 'a'+i, keys)
	}
	for _, region := range regions {
		addSource(region, fmt.Sprint(sim.SourceSchema, ".ORDERS_", upper(region), ", ", seatTable(sim.SourceSchema, region)), regions...)
		for i, h := range habits {
			keys := ""
			if h == keepBySetting {
				keys = "leftovers: keep"
			}
			addGate(region, i, string(h), keys)
		}
	}
	addSource(plainSite, sim.SourceTable, plainSite)
	for i := range plainGates {
		addGate(plainSite, i, fmt.Sprint(i), "mode: plain")
	}
	return s.Deployments() + sources + gates
}

// as puts a NATS user's variables, for a region, before a command's words.
func (s *site) as(user bustest.User, region events.Deployment, words ...string) []string {
	url := s.cluster.HubURL()
	if region == "south" {
		url = s.cluster.leafURL
	}
	return append(testkit.Environ(s.cluster.Login(url, user)), words...)
}

func (s *site) serve(name string, region events.Deployment, words []string) *service {
	v := &service{name: name, region: region, words: words, process: s.Start(words...)}
	s.t.Cleanup(func() { s.kill(v) })
	return v
}

// kill is kill -9 of a service, which must not have stopped by itself. Its log is kept.
func (s *site) kill(v *service) {
	p := v.process
	if p == nil {
		return
	}
	if v.process = nil; !p.Running() {
		s.t.Errorf("%s had exited by itself:\n%s", v.name, p.Log()[max(len(p.Log())-1000, 0):])
	}
	p.Kill()
	testkit.WriteFile(s.t, filepath.Join(s.logs, fmt.Sprint(v.name, "-", p.PID(), ".log")), p.Log())
}

// A tally is what really happened, as the soak saw it.
type tally struct {
	mu     sync.Mutex
	counts map[string]int
	times  map[string][]time.Duration
}

func (t *tally) count(what string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.counts == nil {
		t.counts = map[string]int{}
	}
	t.counts[what]++
}

func (t *tally) counted(what string) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.counts[what]
}

func (t *tally) time(what string, took time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.times == nil {
		t.times = map[string][]time.Duration{}
	}
	t.times[what] = append(t.times[what], took)
}
