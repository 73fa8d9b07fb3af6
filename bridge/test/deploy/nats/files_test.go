package nats_test

import (
	"crypto/tls"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit/bustest"
)

func setEnv(t *testing.T, node bustest.Node) {
	for name, value := range node.Env {
		t.Setenv(name, value)
	}
}

func TestAHubSyncsEveryWriteAndChecksItsPeers(t *testing.T) {
	hub := bustest.NewTopology(t).Hubs[0]
	setEnv(t, hub)
	o := testkit.Must(server.ProcessConfigFile(hub.Config))
	if !o.SyncAlways {
		t.Error("a write is acknowledged before it is synced")
	}
	if o.Cluster.TLSConfig == nil || o.Cluster.TLSConfig.ClientAuth != tls.RequireAndVerifyClientCert || o.LeafNode.TLSConfig == nil {
		t.Error("a route or a leaf link can do without TLS")
	}
}

func TestEveryPasswordComesFromTheEnvironment(t *testing.T) {
	hub := bustest.NewTopology(t).Hubs[0]
	setEnv(t, hub)
	users := slices.DeleteFunc(testkit.Must(server.ProcessConfigFile(hub.Config)).Users, func(u *server.User) bool { return u.Account.Name == "NO_EMPTY_PASSWORD" })
	if len(users) != len(bustest.Users) {
		t.Fatalf("the files have %d users, and the tests know %d", len(users), len(bustest.Users))
	}
	for _, user := range users {
		name := strings.ToUpper(strings.ReplaceAll(user.Username, "-", "_")) + "_PASSWORD"
		if user.Password != hub.Env[name] {
			t.Errorf("the password of %s is not %s", user.Username, name)
		}
		t.Run(name+" is left empty", func(t *testing.T) {
			t.Setenv(name, "")
			if _, err := server.ProcessConfigFile(hub.Config); err == nil {
				t.Error("the server would start")
			}
		})
	}
}

func TestTheExamplesNameEveryVariable(t *testing.T) {
	names := func(pattern string, files ...string) (found []string) {
		for _, file := range files {
			for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(testkit.RepoFile(t, "deploy/nats/"+file), -1) {
				found = append(found, match[1])
			}
		}
		slices.Sort(found)
		return slices.Compact(found)
	}
	for _, node := range []string{"hub", "leaf"} {
		used := names(`: \$([A-Z_]+)`, node+".conf", "common.conf")
		if given := names(`(?m)^([A-Z_]+)=`, node+".env.example", "passwords.env.example"); !slices.Equal(used, given) {
			t.Errorf("%s.conf uses %v, and its examples give %v", node, used, given)
		}
	}
}
