package setup

import (
	"github.com/ebrgate/ebrgate/bridge/internal/base/config"
	"github.com/ebrgate/ebrgate/bridge/internal/core/gate"
	"github.com/ebrgate/ebrgate/events"
	"github.com/ebrgate/ebrgate/gg"
)

// A later run of setup reads a process's description to learn whether an earlier one meant to start it.
const (
	createdDescription     = "Created by ebrgate setup"
	startByHandDescription = "Created by ebrgate setup on a trail with history, to be started by hand"
	heldDescription        = "Held by ebrgate: do not start it"
)

// A Plan is every path of a site, as it would be created on empty deployments.
type Plan []Path

// A Path is an Extract and the Replicats that apply its trail.
type Path struct {
	Gate events.Gate // empty for an app path
	Mode gate.Mode   // of the gate

	Deployment events.Deployment
	Extract    gg.Definition
	Logged     []string // the tables that need supplemental logging
	Targets    []Target
}

// A Target is where a path ends in one deployment.
type Target struct {
	Deployment   events.Deployment
	Replicat     gg.Definition
	Distribution gg.Path // its name is empty in the Extract's own deployment
}

func (p Path) isApp() bool      { return p.Gate == "" }
func (t Target) isRemote() bool { return t.Distribution.Name != "" }

// NewPlan plans a site.
func NewPlan(site *config.Config) (Plan, error) {
	if err := site.ForSetup(); err != nil {
		return nil, err
	}
	var plan Plan
	installers := map[string][]string{}
	for _, g := range site.Gates {
		plan = append(plan, heldPath(g))
		installers[g.Source] = append(installers[g.Source], g.User)
	}
	for _, source := range site.Sources {
		plan = append(plan, appPath(source.App, installers[source.Name]))
	}
	return plan, nil
}

func appPath(app config.Path, installers []string) Path {
	path := pathWithoutParameters(app)
	path.Extract.Config = appExtract(app, installers)
	for i, t := range app.Targets {
		path.Targets[i].Replicat.Config = appReplicat(t, app.Tables)
	}
	return path
}

func heldPath(g config.Gate) Path {
	path := pathWithoutParameters(g.Path)
	path.Gate, path.Mode = g.Name, g.Mode
	if g.Mode == gate.Fenced {
		path.Logged = append(path.Logged, markerTable, barrierTable)
	}
	path.Extract.Config = installerExtract(g)
	for i, t := range g.Path.Targets {
		held := &path.Targets[i].Replicat
		held.Config, held.Description = heldReplicat(g, t), heldDescription
		held.Managed = &gg.Managed{} // explicitly off, whatever the default profile says
	}
	return path
}

// pathWithoutParameters is a path without its parameter files, whose processes keep themselves running.
func pathWithoutParameters(p config.Path) Path {
	keepRunning := &gg.Managed{AutoStart: gg.AutoStart{Enabled: true}, AutoRestart: gg.AutoRestart{Enabled: true, Delay: "30"}}
	path := Path{
		Deployment: p.Deployment,
		Extract:    gg.Definition{Process: p.Extract, Credentials: p.Credentials, Trail: p.Trail, Description: createdDescription, Managed: keepRunning},
	}
	for _, table := range p.Tables {
		path.Logged = append(path.Logged, table.String())
	}
	for _, t := range p.Targets {
		target := Target{Deployment: t.Deployment, Replicat: gg.Definition{
			Process: t.Replicat, Credentials: t.Credentials, Trail: t.Trail, Description: createdDescription, Managed: keepRunning,
			Mode: gg.Mode{Type: gg.Nonintegrated}, CheckpointTable: t.CheckpointTable, Begin: &gg.Position{},
		}}
		if t.Distribution != "" {
			target.Distribution = gg.Path{Name: t.Distribution, Description: createdDescription, From: p.Trail, To: t.Trail, Receiver: t.Receiver}
		}
		path.Targets = append(path.Targets, target)
	}
	return path
}

// A PlannedProcess is a process's definition and the deployment that it belongs in.
type PlannedProcess struct {
	Deployment events.Deployment
	gg.Definition
}

// Processes lists the plan's Extracts and Replicats, path by path.
func (plan Plan) Processes() []PlannedProcess {
	var all []PlannedProcess
	for _, path := range plan {
		all = append(all, path.processes()...)
	}
	return all
}

func (p Path) servedAt() (served []GateAt) {
	for _, t := range p.Targets {
		if !p.isApp() {
			served = append(served, GateAt{t.Deployment, p.Gate})
		}
	}
	return served
}

func (p Path) processes() []PlannedProcess {
	all := []PlannedProcess{{p.Deployment, p.Extract}}
	for _, t := range p.Targets {
		all = append(all, PlannedProcess{t.Deployment, t.Replicat})
	}
	return all
}
