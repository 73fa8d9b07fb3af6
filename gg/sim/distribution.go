package sim

import (
	"cmp"
	"encoding/json"
	"net/url"
	"strings"
)

// remoteFileTransactions is small so that the numbers of a target trail soon differ from its source's.
const remoteFileTransactions = 3

// A distribution is a path that copies a trail into another deployment.
type distribution struct {
	*group
	reader
	to       *url.URL
	login    *credentials
	receiver *Deployment
	output   *trail
}

func (p *distribution) localTrail() *trail { return p.trail }
func (p *distribution) close(bool)         {}

func (p *distribution) configure(b *processBody, creating bool) ([]message, error) {
	if b.Ruleset != nil {
		return nil, failure(codeBadBody, "The simulator has no rules on paths.")
	}
	if creating {
		var source struct{ URI string }
		_ = json.Unmarshal(b.Source, &source) // anything else names no trail
		from, fromErr := url.Parse(source.URI)
		to, toErr := url.Parse(b.Target.URI)
		if cmp.Or(fromErr, toErr) != nil || from.Scheme != "trail" || to.Scheme != "ws" && to.Scheme != "wss" || trailIn(from) == "" || trailIn(to) == "" {
			return nil, failure(codeBadBody, "A path goes from trail://...?trail=NAME to ws://...?trail=NAME or wss://...?trail=NAME.")
		}
		p.trail, p.to, p.login = p.d.trail(trailIn(from)), to, b.Target.AuthenticationMethod
	}
	return nil, p.reposition(b.Begin, creating, p.d.w.now())
}

func trailIn(u *url.URL) trailName { return trailAt(u.Query().Get("path"), u.Query().Get("trail")) }

// deploymentAt finds the deployment that a URL names, or whose address it has.
func (w *World) deploymentAt(u *url.URL) *Deployment {
	return cmp.Or(
		find(w.deployments, func(d *Deployment) bool { return strings.HasPrefix(u.Path, "/services/"+d.name+"/") }),
		find(w.deployments, func(d *Deployment) bool { return d.name == u.Hostname() }),
		find(w.deployments, func(d *Deployment) bool { return d.hosts[u.Host] }))
}

func (p *distribution) open(skip) error {
	if p.login != nil && p.login.Alias != "" {
		if _, err := p.d.stored(*p.login); err != nil {
			return err
		}
	}
	if p.receiver = p.d.w.deploymentAt(p.to); p.receiver == nil {
		return failure("OGG-10351", "Generic error: no Receiver Service answers at %s.", p.to.Host)
	}
	output := p.receiver.trail(trailIn(p.to))
	if output != p.output {
		output.prepareForWriter()
	}
	p.output = output
	output.roll(0, p.d.w.now())
	p.rewind()
	return nil
}

// step waits, as a path does, while its receiver is away.
func (p *distribution) step() (bool, error) {
	if p.receiver.down {
		return false, nil
	}
	rec, err := p.next()
	moved := rec != nil && p.admitTransaction(rec.transaction)
	if moved {
		p.output.write(rec.transaction, rec.captured, remoteFileTransactions, p.d.w.now())
		p.at = rec.end
	}
	p.checkpoint = p.at
	return moved, err
}

func (p *distribution) describe(o object) { o["name"] = p.name }

func (p *distribution) status(o object) {
	if writer := find(p.d.users(p.trail), func(g *group) bool { return g.kind == extractKind }); writer != nil {
		o["sourceExtractName"] = writer.name
	}
}

func (p *distribution) checkpoints() object {
	output := []object{}
	if p.output != nil {
		output = append(output, object{"current": p.d.trailPosition(p.output, p.output.end())})
	}
	return object{"input": p.d.inputCheckpoints(&p.reader), "output": output}
}
