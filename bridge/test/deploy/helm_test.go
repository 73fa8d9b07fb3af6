package deploy_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v4"

	"github.com/ebrgate/ebrgate/bridge/internal/base/config"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
)

const chart = "helm/ebrgate"

// An object is as much of a Deployment, ConfigMap or Service as the tests look at.
type object struct {
	Kind     string
	Metadata struct{ Name string }
	Data     vars
	Spec     struct {
		Replicas int
		Template struct {
			Spec struct {
				Containers []container
				Volumes    []volume
			}
		}
	}
}

type container struct {
	Args  []string
	Env   []struct{ Name, Value string }
	Ports []struct {
		Name   string
		Number int `yaml:"containerPort"`
	}
	Liveness  probe `yaml:"livenessProbe"`
	Readiness probe `yaml:"readinessProbe"`
	Mounts    []struct {
		Name string
		Path string `yaml:"mountPath"`
	} `yaml:"volumeMounts"`
}

type probe struct {
	Get struct{ Path, Port string } `yaml:"httpGet"`
}

type volume struct {
	Name      string
	ConfigMap struct{ Name string } `yaml:"configMap"`
	Projected struct {
		Sources []struct {
			Secret struct {
				Name  string
				Items []struct{ Key, Path string }
			}
		}
	}
}

// A pod is a Deployment's container, with its volumes written under the host's root.
type pod struct {
	container
	name     string
	replicas int
	env      vars
}

// render lints and renders the chart. secret gives the content of a Secret's key.
func (h host) render(secret func(name, key string) string, args ...string) (pods []pod) {
	h.tool("helm", append([]string{"lint", "--strict", chart}, args...)...)
	var objects []object
	testkit.OK(h.T, yaml.Load(h.tool("helm", append([]string{"template", "gate", chart}, args...)...), &objects, yaml.WithAllDocuments()))
	configMaps := map[string]vars{}
	for _, o := range objects {
		if o.Kind == "ConfigMap" {
			configMaps[o.Metadata.Name] = o.Data
		}
	}
	for _, o := range objects {
		if o.Kind != "Deployment" {
			continue
		}
		spec := o.Spec.Template.Spec
		p := pod{spec.Containers[0], o.Metadata.Name, o.Spec.Replicas, vars{}}
		own := func(path string) string { return strings.Replace(path, "/etc/ebrgate/", "/etc/ebrgate/"+p.name+"/", 1) }
		for _, e := range p.Env {
			p.env[e.Name] = own(strings.ReplaceAll(e.Value, "$$", "$"))
		}
		files := map[string]vars{}
		for _, v := range spec.Volumes {
			files[v.Name] = v.files(configMaps, secret)
		}
		for _, m := range p.Mounts {
			dir := h.rooted(own(m.Path))
			testkit.OK(h.T, os.MkdirAll(dir, 0o700))
			if files[m.Name] == nil {
				h.Errorf("%s mounts %s, which is no volume", p.name, m.Name)
			}
			for name, content := range files[m.Name] {
				testkit.WriteFile(h.T, filepath.Join(dir, name), content)
			}
		}
		pods = append(pods, p)
	}
	return pods
}

func (v volume) files(configMaps map[string]vars, secret func(name, key string) string) vars {
	if v.ConfigMap.Name != "" {
		return configMaps[v.ConfigMap.Name]
	}
	files := vars{}
	for _, source := range v.Projected.Sources {
		for _, item := range source.Secret.Items {
			files[item.Path] = secret(source.Secret.Name, item.Key)
		}
	}
	return files
}

func TestHelmOneSite(t *testing.T) {
	h := newHost(t)
	sandbox := h.sandbox()
	h.run(sandbox, "ebrgate", "setup")
	secrets := vars{
		"ebrgate-oracle/password": sandbox["ORACLE_PASSWORD"], "ebrgate-target/password": sandbox["EBRGATE_TARGET_PASSWORD"],
		"ebrgate-goldengate/password": sandbox["OGG_PASSWORD"],
	}

	const addr = "EBRGATE_METRICS_ADDR"
	var probes []string
	for _, p := range h.render(func(name, key string) string { return secrets[name+"/"+key] }, "-f", "helm/one-site.yaml") {
		pointAt(sandbox, p.env)
		for range p.replicas {
			env := h.onLoopback(p.env, addr)
			h.start(env, append([]string{"ebrgate"}, p.Args...)...)
			for _, probe := range []probe{p.Liveness, p.Readiness} {
				if port := p.Ports[0]; probe.Get.Port != port.Name || p.env[addr] != fmt.Sprintf(":%d", port.Number) {
					t.Errorf("%s is not probed where it listens", p.name)
				}
				probes = append(probes, "http://"+env[addr]+probe.Get.Path)
			}
		}
	}
	h.install(sandbox, "ebrgate")
	if len(probes) != 8 {
		t.Errorf("got the probes %q, want two each of two tailers and two actuators", probes)
	}
	for _, url := range probes { // a standby that is not ready would stall every rollout
		h.waitForOK(url)
	}
}

// The example's hosts do not exist, so its pods' settings are loaded and not run.
func TestHelmRegions(t *testing.T) {
	h := newHost(t)
	logins := vars{}
	for _, p := range h.render(func(name, _ string) string { return name }, "-f", "helm/regions.yaml") {
		for name, value := range p.env {
			p.env[name] = h.rooted(value)
		}
		site, err := config.Load(config.NewEnv(p.env))
		testkit.OK(h.T, err)
		for _, d := range site.Deployments {
			if o, err := site.GoldenGateOptions(d); err == nil {
				logins[p.name] += o.URL + " " + o.Password
			}
		}
		for _, s := range site.Sources {
			if o, err := site.Oracle(s.Name); err == nil {
				logins[p.name] += o.DSN + " " + o.Password.Reveal() + " " + filepath.Base(o.TNSAdmin)
			}
		}
	}
	if diff := cmp.Diff(vars{
		"gate-actuator-north": "https://ogg-north.example.com north-goldengate", "gate-tailer-north": "north_tp north-oracle wallet",
		"gate-actuator-south": "https://ogg-south.example.com south-goldengate", "gate-tailer-south": "south_tp south-oracle wallet",
	}, logins); diff != "" {
		t.Error(diff)
	}
}

func TestHelmValues(t *testing.T) {
	h := newHost(t)
	values := filepath.Join(h.root, "values.yaml")
	testkit.WriteFile(h.T, values, `{env: {OGG_VERIFY_TLS: true, BIG: 20000000, U: "A$$B"}, actuators: [], tailers: [{eventsPort: 8443, env: {OGG_VERIFY_TLS: false}}]}`)
	if diff := cmp.Diff(vars{
		"OGG_VERIFY_TLS": "false", "BIG": "20000000", "U": "A$$B", "EBRGATE_INGRESS_ADDR": ":8443", "EBRGATE_METRICS_ADDR": ":8471",
	}, h.render(nil, "-f", values)[0].env); diff != "" {
		t.Error(diff)
	}
	actuator := h.render(func(name, _ string) string { return name }, "--set", "tailers=null", "--set-json", `actuators=[{"deployment":"a","walletSecret":"w"}]`)[0]
	testkit.Contains(t, actuator.env["TNS_ADMIN"], "/wallet")

	for mistake, want := range (vars{"env.OGG_PASSWORD=x": "OGG_PASSWORD_FILE under secretFiles", "actuator.replicas=2": "actuator"}) {
		out, err := exec.CommandContext(t.Context(), "helm", "template", chart, "--set", mistake).CombinedOutput()
		if err == nil || !strings.Contains(string(out), want) {
			t.Errorf("--set %s: %v\n%s", mistake, err, out)
		}
	}
}
