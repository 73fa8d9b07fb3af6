package rules

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
	"github.com/ebrgate/ebrgate/gg/prm"
)

// largeGate names each of n tables in all four files. The format takes a number for the schema and one for the table.
func largeGate(n int, format string) fileSet {
	var app, installer, appMaps, heldMaps []string
	for i := range n {
		table := fmt.Sprintf(format, i%7, i)
		mapping := fmt.Sprintf("MAP %s, TARGET M%d.*", table, i%7)
		app, installer = append(app, "TABLE "+table+";"), append(installer, strings.Replace(heldSeat, "FLEET.SEAT", table, 1))
		appMaps, heldMaps = append(appMaps, mapping+";"), append(heldMaps, mapping+", "+compare+";")
	}
	return fencedGate().add("APPX", app...).add("INSX", installer...).add("APPR", appMaps...).add("INSR", heldMaps...)
}

func TestOneTableLostAmongMany(t *testing.T) {
	expect(t, largeGate(10_000, "S%d.T%05d").swap("APPX", "TABLE S2.T09998;", "").findings(), "INSX:10007 error table-installer-only")
}

func BenchmarkSet(b *testing.B) {
	for _, format := range []string{"S%d.T%05d", "S%d.T%05d_*", "S%d.*_T%05d", "S%d*.T%05d_*"} {
		for _, n := range []int{1_000, 10_000, 40_000} {
			b.Run(fmt.Sprintf(format+"/%d", 1, 1, n), func(b *testing.B) {
				files := largeGate(n, format)
				for b.Loop() {
					if found := files.findings(); len(found) > 0 {
						b.Fatal(found[0])
					}
				}
			})
		}
	}
}

func TestTheIndexFindsWhatAScanFinds(t *testing.T) {
	name := rapid.Custom(func(t *rapid.T) prm.Name {
		part := rapid.StringMatching(`[AB*]{0,2}`)
		return prm.Name{Catalog: part.Draw(t, "catalog"), Schema: part.Draw(t, "schema"), Table: rapid.StringMatching(`[ABC*?]{1,4}`).Draw(t, "table")}
	})
	rapid.Check(t, func(t *rapid.T) {
		x, n := indexOf(rapid.SliceOfN(name, 30, 60).Draw(t, "names")), name.Draw(t, "name")
		found := slices.Collect(x.overlapping(n))
		scanned := slices.DeleteFunc(slices.Clone(x.entries), func(e *entry) bool { return !e.name.Overlaps(n) })
		if len(found) != len(scanned) || slices.ContainsFunc(scanned, func(e *entry) bool { return !slices.Contains(found, e) }) {
			t.Fatalf("found %d of %d", len(found), len(scanned))
		}
	})
}

func TestTheIndexTellsNamesApartByAnyPart(t *testing.T) {
	for _, format := range []string{"S.T%04d", "S.T%04d_*", "S.*_T%04d", "*.T%04d", "*.T%04d_*", "P%04d.S.T"} {
		var names []prm.Name
		for i := range 1000 {
			name, err := prm.ParseName(fmt.Sprintf(format, i))
			testkit.OK(t, err)
			names = append(names, name)
		}
		if !slices.ContainsFunc(indexOf(names).orders, func(o func() *order) bool { return o().candidates(names[500]).count() == 1 }) {
			t.Errorf("names like %s are compared pair by pair", names[500])
		}
	}
}

// Whatever the wildcards and excludes, a table that only the app path captures is never passed.
func TestNoLostTableIsPassed(t *testing.T) {
	pattern := rapid.StringMatching(`[AB*]\.[AB*?]{1,2}`)
	var tables []prm.Name
	for _, schema := range []string{"A", "B", "C"} {
		for _, table := range strings.Fields("A B C AA AB AC BA BB BC CA CB AAB ABA") {
			tables = append(tables, prm.Name{Schema: schema, Table: table})
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		files := plainGate().without("APPR", "INSR")
		captures := map[string]func(prm.Name) bool{}
		for _, file := range []struct{ name, clause string }{{"APPX", ""}, {"INSX", ", " + onlyInstaller}} {
			named, excluded := rapid.SliceOfN(pattern, 0, 3).Draw(t, "named"), rapid.SliceOfN(pattern, 0, 2).Draw(t, "excluded")
			for _, p := range named {
				files = files.add(file.name, "TABLE "+p+file.clause+";")
			}
			for _, p := range excluded {
				files = files.add(file.name, "TABLEEXCLUDE "+p)
			}
			captures[file.name] = func(n prm.Name) bool {
				matches := func(p string) bool { ok, _ := path.Match(p, n.String()); return ok }
				return slices.ContainsFunc(named, matches) && !slices.ContainsFunc(excluded, matches)
			}
		}
		reported := slices.ContainsFunc(files.findings(), func(f Finding) bool { return f.ID == TableAppOnly })
		if i := slices.IndexFunc(tables, func(n prm.Name) bool { return captures["APPX"](n) && !captures["INSX"](n) }); i >= 0 && !reported {
			t.Fatalf("%s is lost unreported:\n%s\n%s", tables[i], files["APPX"], files["INSX"])
		}
	})
}

func TestEveryIDIsDocumented(t *testing.T) {
	listed := func(file, pattern string) []string {
		var ids []string
		for _, m := range regexp.MustCompile(pattern).FindAllStringSubmatch(testkit.ReadFile(t, file), -1) {
			ids = append(ids, m[1])
		}
		slices.Sort(ids)
		return ids
	}
	code, docs := listed("ids.go", `ID = "(.+)"`), listed(testkit.RepoPath("docs/check.md"), "(?m)^\\| `([a-z-]+)` \\|")
	if len(code) == 0 || !slices.Equal(code, docs) {
		t.Errorf("ids.go has\n%s\nand docs/check.md has\n%s", code, docs)
	}
}

func FuzzSet(f *testing.F) {
	g := fencedGate()
	f.Add(g["APPX"]+"DDL INCLUDE MAPPED EXCLUDE OBJTYPE 'EDITION'\nTABLEEXCLUDE *.S?", g["INSX"], g["INSR"]+"REPERROR (1, DISCARD)")
	f.Fuzz(func(t *testing.T, app, installer, held string) {
		for _, found := range (fileSet{"APPX": app, "INSX": installer, "INSR": held, "APPR": g["APPR"]}).findings() {
			if found.ID == "" || found.Message == "" || found.Where() == "" {
				t.Errorf("incomplete: %+v", found)
			}
		}
	})
}
