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

const gatesPerRegion = 10

// A site is all that the soak runs.
type site struct {
	*rig.Rig
	t                  *testing.T
	cluster            *cluster
	logs               string
	gates              []*rig.Gate
	tailers, actuators []*service

	begun, settled atomic.Int64 // runs
	ended          sync.Map     // by run, the time at which its end was marked
	tally          tally
}

// A service is one of the two tailers or the two actuators of a region.
type service struct {
	name    string // also an actuator's GoldenGate user, which tells its calls from the other's
	region  events.Deployment
	words   []string
	process *rig.Process
}

func startSite(t *testing.T) *site {
	s := &site{t: t, logs: t.ArtifactDir()}
	s.cluster = startCluster(t, s.logs)
	t.Setenv("SSL_CERT_FILE", s.cluster.CA) // the rig's own connections take nothing but a URL
	login := "tls://admin:" + s.cluster.Login("", bustest.Admin)["NATS_PASSWORD"] + "@"
	s.Rig = rig.New(t, rig.Options{
		Sites: []string{"north", "south"}, NATS: strings.ReplaceAll(s.cluster.HubURL(), "tls://", login), Patience: 3 * time.Minute,
	})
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
	return s
}

// gatesFile makes each region a source with ten fenced gates, and a target of both sources.
func (s *site) gatesFile() string {
	sources, gates := "sources:\n", "gates:\n"
	for _, region := range regions {
		lower, upper := region[:1], strings.ToUpper(string(region[:1]))
		sources += fmt.Sprintf(`  %s: {%s, tables: [%s], target_schema: %s,
    targets: {north: {alias: %[5]s, checkpoint_table: %[6]s}, south: {alias: %[5]s, checkpoint_table: %[6]s}},
    app: {extract: %[7]sAPPX, replicat: %[7]sAPPR, trail: a%[8]s}}
`, region, s.Login(region), sim.SourceTable, sim.TargetSchema, sim.Alias, sim.CheckpointTable, upper, lower)
		for i := range gatesPerRegion {
			gates += fmt.Sprintf("  %[1]s-%[2]d: {source: %[1]s, user: INSTALL_%[2]d, extract: %[3]s%[2]dX, replicat: %[3]s%[2]dR, trail: %[4]s%[5]c}\n",
				region, i, upper, lower, 'a'+i)
		}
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
