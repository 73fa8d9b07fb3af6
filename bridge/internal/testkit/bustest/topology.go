package bustest

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	mathrand "math/rand/v2"
	"net"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/crypto/bcrypt"

	"github.com/ebrgate/ebrgate/bridge/internal/base/bus"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
)

// A User is one of those in deploy/nats/common.conf.
type User string

// The users.
const (
	System     User = "system"
	Admin      User = "admin"
	Setup      User = "setup"
	Tailer     User = "tailer"
	Actuator   User = "actuator"
	Operator   User = "operator"
	Viewer     User = "viewer"
	Region     User = "region"
	Subscriber User = "subscriber"
	Publisher  User = "publisher-default"
)

// Users lists them all.
var Users = []User{System, Admin, Setup, Tailer, Actuator, Operator, Viewer, Region, Subscriber, Publisher}

// A Topology fills in the files of deploy/nats for loopback: addresses,
// certificates and passwords. It starts nothing.
type Topology struct {
	Hubs [3]Node
	CA   string // the file that clients trust

	t         testing.TB
	passwords map[User]string
	shared    map[string]string
	taken     map[string]bool
}

// A Node is what one server is started with.
type Node struct {
	Name   string
	Config string
	Env    map[string]string
	URL    string // for clients
	Leaves string // where a hub listens for leaf nodes
}

// NewTopology prepares the three hubs.
func NewTopology(t testing.TB) *Topology {
	t.Helper()
	cert, key := testkit.Certificate(t, "server")
	top := &Topology{
		CA: cert, t: t, passwords: map[User]string{}, taken: map[string]bool{},
		shared: map[string]string{"TLS_CERT": cert, "TLS_KEY": key},
	}
	for _, user := range Users {
		top.passwords[user] = rand.Text()
		hash, err := bcrypt.GenerateFromPassword([]byte(top.passwords[user]), bcrypt.MinCost)
		testkit.OK(t, err)
		top.shared[strings.ToUpper(strings.ReplaceAll(string(user), "-", "_"))+"_PASSWORD"] = string(hash)
	}
	routeCert, routeKey := testkit.Certificate(t, "route")
	routes := []string{top.address(), top.address(), top.address()}
	for i, route := range routes {
		leaves := top.address()
		top.Hubs[i] = top.node(fmt.Sprint("hub-", i+1), "hub.conf", map[string]string{
			"STORE_DIR": t.TempDir(), "LEAF_LISTEN": leaves, "ROUTE_LISTEN": route, "ROUTES": top.urls("", routes),
			"ROUTE_CERT": routeCert, "ROUTE_KEY": routeKey, "ROUTE_CA": routeCert,
		})
		top.Hubs[i].Leaves = leaves
	}
	return top
}

// Leaf prepares a leaf node that dials these addresses.
func (top *Topology) Leaf(hubs ...string) Node {
	login := string(Region) + ":" + top.passwords[Region] + "@"
	return top.node("leaf", "leaf.conf", map[string]string{"HUB_URLS": top.urls(login, hubs), "HUB_CA": top.CA})
}

func (top *Topology) node(name, file string, env map[string]string) Node {
	maps.Copy(env, top.shared)
	env["SERVER_NAME"], env["CLIENT_LISTEN"] = name, top.address()
	return Node{Name: name, Config: testkit.RepoPath("deploy/nats/" + file), Env: env, URL: "tls://" + env["CLIENT_LISTEN"]}
}

func (top *Topology) urls(login string, addresses []string) string {
	var urls []string
	for _, address := range addresses {
		urls = append(urls, "tls://"+login+address)
	}
	list, err := json.Marshal(urls)
	testkit.OK(top.t, err)
	return string(list)
}

// address finds a free port below those that the kernel hands out, so that it
// stays free while its server is down.
func (top *Topology) address() string {
	for range 1000 {
		address := fmt.Sprint("127.0.0.1:", 12_000+mathrand.IntN(20_000))
		if l, err := net.Listen("tcp", address); err == nil && l.Close() == nil && !top.taken[address] {
			top.taken[address] = true
			return address
		}
	}
	top.t.Fatal("no loopback port is free")
	return ""
}

// HubURL names all three hubs.
func (top *Topology) HubURL() string {
	return top.Hubs[0].URL + "," + top.Hubs[1].URL + "," + top.Hubs[2].URL
}

// Login is the variables with which a command connects as a user.
func (top *Topology) Login(url string, user User) map[string]string {
	return map[string]string{"NATS_URL": url, "NATS_CA": top.CA, "NATS_USER": string(user), "NATS_PASSWORD": top.passwords[user]}
}

func (top *Topology) auth(user User) []nats.Option {
	return []nats.Option{nats.RootCAs(top.CA), nats.UserInfo(string(user), top.passwords[user]), nats.Timeout(testkit.Patience)}
}

// Connect opens a Bus as a user, closed with the test.
func (top *Topology) Connect(url string, user User) *bus.Bus {
	top.t.Helper()
	b, err := bus.Connect(bus.Options{URL: url, Auth: top.auth(user), Log: testkit.Quiet})
	testkit.OK(top.t, err)
	top.t.Cleanup(b.Close)
	return b
}

// JetStream is a plain client of a user, closed with the test.
func (top *Topology) JetStream(url string, user User, options ...nats.Option) jetstream.JetStream {
	top.t.Helper()
	return JetStream(top.t, url, append(top.auth(user), options...)...)
}

// Run starts a node inside this process, until the test ends. The files read the
// process's environment, so the test cannot be a parallel one.
func (top *Topology) Run(n Node) *server.Server {
	top.t.Helper()
	for name, value := range n.Env {
		top.t.Setenv(name, value)
	}
	options, err := server.ProcessConfigFile(n.Config)
	testkit.OK(top.t, err)
	options.NoSigs = true
	s, err := server.NewServer(options)
	testkit.OK(top.t, err)
	s.Start()
	top.t.Cleanup(func() {
		s.Shutdown()
		s.WaitForShutdown()
	})
	if !s.ReadyForConnections(testkit.Patience) {
		top.t.Fatalf("%s did not become ready", n.Name)
	}
	return s
}

// StartCluster runs the three hubs inside this process, and creates the streams.
func StartCluster(t testing.TB) *Topology {
	t.Helper()
	top := NewTopology(t)
	var hubs []*server.Server
	for _, hub := range top.Hubs {
		hubs = append(hubs, top.Run(hub))
	}
	testkit.Eventually(t, func() error {
		for _, hub := range hubs {
			if len(hub.JetStreamClusterPeers()) == len(hubs) {
				_, err := top.Connect(top.Hubs[0].URL, Setup).CreateStreams(t.Context(), 0)
				return err
			}
		}
		return errors.New("the cluster has no leader that knows all three hubs")
	})
	return top
}
