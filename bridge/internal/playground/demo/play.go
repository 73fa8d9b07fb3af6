package demo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"strings"

	"github.com/ebrgate/ebrgate/bridge/internal/base/config"
	"github.com/ebrgate/ebrgate/bridge/internal/core/journal"
	"github.com/ebrgate/ebrgate/bridge/internal/tool/status"
	"github.com/ebrgate/ebrgate/events"
	"github.com/ebrgate/ebrgate/gg"
)

// A printer prints a script's steps.
type printer struct {
	*Demo
	out   io.Writer
	shown uint64 // the last outcome that was printed
}

// Play runs the script, and prints the events, rows and processes after each step.
func (s *Demo) Play(ctx context.Context, out io.Writer) error {
	regions := s.regions()
	script := oneRegion(regions[0])
	if len(regions) == 2 {
		script = twoRegions(regions[0], regions[1])
	}
	p := &printer{Demo: s, out: out}
	fmt.Fprintln(out, "The tailer, NATS and the actuator are real. Oracle and GoldenGate are simulated.")
	for i, step := range script {
		fmt.Fprintf(out, "\n%d. %s\n", i+1, step.title)
		err := runActions(ctx, append(step.actions, s.awaitQuiet)...)
		if ctx.Err() != nil {
			return errors.New("interrupted")
		}
		err = errors.Join(err, p.showEvents(ctx),
			p.showRows(regions[0].source, step.source), p.showRows(regions[0].target, step.target), p.showProcesses(ctx))
		if err != nil {
			return fmt.Errorf("step %d: %w", i+1, err)
		}
	}
	fmt.Fprintf(out, "\nThe rows were right after each of the %d steps.\n", len(script))
	return nil
}

func (p *printer) line(label, text string) { fmt.Fprintf(p.out, "   %-10s %s\n", label, text) }

func (p *printer) showEvents(ctx context.Context) error {
	return journal.Changes(ctx, p.Bus, journal.Query{After: p.shown}, func(c journal.Change) error {
		if c.Err != nil {
			return c.Err
		}
		o := c.Outcome
		text := fmt.Sprintf("%s  %s", o.Kind.Type(), o.Run)
		if len(p.clients) > 1 {
			text += fmt.Sprintf(" of gate %s at %s", o.Gate, o.Deployment)
		}
		if o.Ended {
			text += "  ended: " + string(o.Cause)
		} else {
			text += "  " + cmp.Or(status.AuditInWords(*o), o.Reason)
		}
		p.line("event", strings.TrimSpace(text))
		p.shown = c.Seq
		return nil
	})
}

func (p *printer) showRows(t table, want orders) error {
	have, err := t.read()
	if err != nil {
		return err
	}
	p.line(t.label, have.String())
	if !maps.Equal(have, want) {
		return fmt.Errorf("%w: %s should hold %s", ErrWrong, t.label, want)
	}
	return nil
}

// showProcesses asks the Admin API. Between steps, all but the held Replicats must be running.
func (p *printer) showProcesses(ctx context.Context) (wrong error) {
	for _, d := range p.Site.Deployments {
		var states []string
		for _, process := range p.processes(d) {
			status, err := p.clients[d].Status(ctx, process)
			if err != nil {
				return err
			}
			states = append(states, fmt.Sprintf("%s %s", process.Name, status.State))
			if held := process == p.Site.Specs(d)[0].Replicat; held != status.State.Down() {
				wrong = errors.Join(wrong, fmt.Errorf("%w: %s is %s", ErrWrong, process, status.State))
			}
		}
		text := strings.Join(states, ", ")
		if len(p.clients) > 1 {
			text = fmt.Sprintf("in %s: %s", d, text)
		}
		p.line("processes", text)
	}
	return wrong
}

func (s *Demo) processes(in events.Deployment) (processes []gg.Process) {
	for _, g := range s.Site.Gates {
		for _, path := range []config.Path{s.Site.SourceOf(g).App, g.Path} {
			if path.Deployment == in {
				processes = append(processes, path.Extract)
			}
			if target, ok := path.Target(in); ok {
				processes = append(processes, target.Replicat)
			}
		}
		if target, ok := g.Path.Target(in); ok && g.Path.Tables[0].Converges() {
			processes = append(processes, target.Recorder)
		}
	}
	return processes
}
