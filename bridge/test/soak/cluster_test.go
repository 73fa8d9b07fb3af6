//go:build linux

package soak

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit/bustest"
)

// A cluster is nats-server processes, started from the files of deploy/nats.
type cluster struct {
	*bustest.Topology
	link    *link
	leafURL string

	t       *testing.T
	binary  string
	logs    string
	admin   jetstream.JetStream
	nodes   map[string]bustest.Node
	running map[string]*testkit.Process
}

func startCluster(t *testing.T, logs string) *cluster {
	c := &cluster{
		Topology: bustest.NewTopology(t), t: t, binary: filepath.Join(t.TempDir(), "nats-server"), logs: logs,
		nodes: map[string]bustest.Node{}, running: map[string]*testkit.Process{},
	}
	if output, err := exec.Command("go", "build", "-o", c.binary, "github.com/nats-io/nats-server/v2").CombinedOutput(); err != nil {
		t.Fatalf("build nats-server: %v\n%s", err, output)
	}
	c.link = newLink(t, c.Hubs[0].Leaves, c.Hubs[1].Leaves, c.Hubs[2].Leaves)
	leaf := c.Leaf(c.link.addresses...)
	c.leafURL = leaf.URL
	t.Cleanup(func() {
		for name := range c.running {
			c.kill(name)
		}
	})
	for _, node := range append(c.Hubs[:], leaf) {
		c.nodes[node.Name] = node
		c.start(node.Name)
	}
	c.admin = c.JetStream(c.HubURL(), bustest.Admin, nats.RetryOnFailedConnect(true), nats.ReconnectWait(100*time.Millisecond))
	c.await(func(ctx context.Context) error {
		_, err := c.admin.AccountInfo(ctx)
		return err
	})
	return c
}

func (c *cluster) start(name string) {
	node := c.nodes[name]
	cmd := exec.Command(c.binary, "--config", node.Config, "--log", filepath.Join(c.logs, name+".log"))
	cmd.Env = testkit.Environ(node.Env)
	c.running[name] = testkit.Start(c.t, cmd)
}

func (c *cluster) kill(name string) {
	p := c.running[name]
	delete(c.running, name)
	if p.Kill(); p.Wait() != -1 {
		c.t.Errorf("%s had exited by itself:\n%s", name, p.Log())
	}
}

// await repeats a question, since one that meets an election is never answered.
func (c *cluster) await(ask func(context.Context) error) {
	testkit.Eventually(c.t, func() error {
		ctx, cancel := context.WithTimeout(c.t.Context(), 250*time.Millisecond)
		defer cancel()
		return ask(ctx)
	})
}

// leader waits until a stream has a leader, and at least this many followers that are up to date.
func (c *cluster) leader(stream string, followers int) (name string) {
	c.await(func(ctx context.Context) error {
		s, err := c.admin.Stream(ctx, stream)
		if err != nil {
			return err
		}
		group, current := s.CachedInfo().Cluster, 0
		if name = group.Leader; c.running[name] == nil {
			return errors.New(stream + " has no leader")
		}
		for _, replica := range group.Replicas {
			if replica.Current {
				current++
			}
		}
		if current < followers {
			return fmt.Errorf("%s has %d followers that are up to date", stream, current)
		}
		return nil
	})
	return name
}
