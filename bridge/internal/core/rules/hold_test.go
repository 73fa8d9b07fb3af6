package rules

import (
	"strings"
	"testing"

	"github.com/ebrgate/ebrgate/gg"
)

func (s fileSet) definition(kind gg.Kind, name string) gg.Definition {
	return gg.Definition{Process: gg.Process{Kind: kind, Name: name}, Config: strings.Split(s[name], "\n"), Effective: &gg.SelfStart{}}
}

func TestHeldReplicat(t *testing.T) {
	held := func(s fileSet) gg.Definition { return s.definition(gg.Replicat, "INSR") }
	expect(t, HeldReplicat(held(fencedGate()), true))
	expect(t, HeldReplicat(held(plainGate()), true),
		"Replicat INSR error barrier-rule", "Replicat INSR error fence-rule", "Replicat INSR error replicat-grouping")

	// A parameter that cannot affect the hold must not block the gate.
	untidy := plainGate().swap("INSR", ", "+compare, "").add("INSR", "OBEY more", "WARPFACTOR 9")
	expect(t, HeldReplicat(held(untidy), false))
	expect(t, HeldReplicat(held(fencedGate().add("INSR", "SETENV (A = '${B}')")), true))
	expect(t, HeldReplicat(held(fencedGate().add("INSR", "OBEY more")), true), "Replicat INSR:7 cannot verify prm-unresolved")

	def := held(fencedGate())
	for _, mode := range []gg.Mode{{Type: gg.Integrated}, {Type: gg.Coordinated}, {Type: gg.Nonintegrated, Parallel: true}} {
		def.Mode = mode
		expect(t, HeldReplicat(def, true), "Replicat INSR error replicat-mode")
		expect(t, HeldReplicat(def, false))
	}
	for _, autonomy := range []gg.SelfStart{{AutoStart: true, Profile: "Default"}, {AutoRestart: true}} {
		def.Effective = &autonomy
		expect(t, HeldReplicat(def, false), "Replicat INSR error autostart")
	}
	def.Effective = nil
	expect(t, HeldReplicat(def, false), "Replicat INSR cannot verify autostart")
}

func TestInstallerExtract(t *testing.T) {
	extract := func(s fileSet) gg.Definition { return s.definition(gg.Extract, "INSX") }
	expect(t, InstallerExtract(extract(fencedGate()), "fleet", "FLEET_UPG", true))
	expect(t, InstallerExtract(extract(fencedGate()), "cargo", "FLEET_UPG", true),
		"Extract INSX:7 error markers-not-captured", "Extract INSX:8 error markers-not-captured")
	expect(t, InstallerExtract(extract(plainGate()), "fleet", "HOTFIX", false),
		"Extract INSX:5 error user-not-captured", "Extract INSX:6 error user-not-captured")
	expect(t, InstallerExtract(extract(plainGate().add("INSX", "OBEY more")), "fleet", "FLEET_UPG", false), "Extract INSX:7 cannot verify prm-unresolved")
	expect(t, InstallerExtract(extract(plainGate().add("INSX", "IGNOREAPPLOPS")), "fleet", "FLEET_UPG", false), "Extract INSX:7 error prm-desupported")
	expect(t, InstallerExtract(extract(fileSet{}), "fleet", "FLEET_UPG", false), "Extract INSX error user-not-captured")

	// The published pattern has no tags and no conflict rule, and its user may be left unset.
	bare := fileSet{"INSX": lines("EXTRACT INSX", "USERIDALIAS src DOMAIN OracleGoldenGate", "EXTTRAIL ei", "TABLE SHOP.ORDERS,", "  "+onlyInstaller+";")}
	expect(t, InstallerExtract(extract(bare), "default", "FLEET_UPG", false))
	expect(t, InstallerExtract(extract(bare), "default", "", false))
}

func BenchmarkBeforeHold(b *testing.B) {
	extract, replicat := fencedGate().definition(gg.Extract, "INSX"), fencedGate().definition(gg.Replicat, "INSR")
	for b.Loop() {
		if len(InstallerExtract(extract, "fleet", "FLEET_UPG", true))+len(HeldReplicat(replicat, true)) > 0 {
			b.Fatal("findings")
		}
	}
}
