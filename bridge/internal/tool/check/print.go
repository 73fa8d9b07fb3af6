package check

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/ebrgate/ebrgate/bridge/internal/base/terminal"
	"github.com/ebrgate/ebrgate/bridge/internal/core/rules"
)

// maxAlike is how many findings of one kind are printed for one file or process.
const maxAlike = 20

// Print writes a report for a person: the gates, the findings and their count.
func Print(w io.Writer, r rules.Report) error {
	var b strings.Builder
	for _, g := range r.Gates {
		b.WriteString(describe(g) + "\n")
	}
	type kind struct {
		id            rules.ID
		file, process string
	}
	alike, count, left := map[kind]int{}, map[rules.Severity]int{}, 0
	for _, f := range r.Findings {
		count[f.Severity]++
		k := kind{f.ID, f.File, f.Process}
		if alike[k]++; alike[k] > maxAlike {
			left++
			continue
		}
		fmt.Fprintf(&b, "\n%s\n", terminal.Text(f.String()))
		if f.Fix != "" {
			fmt.Fprintf(&b, "  fix: %s\n", terminal.Text(f.Fix))
		}
	}
	if left > 0 {
		fmt.Fprintf(&b, "\n%d more of the same kinds are left out; --json lists all.\n", left)
	}
	if len(r.Findings) == 0 {
		b.WriteString("No findings.\n")
	} else {
		fmt.Fprintf(&b, "\nErrors: %d. Cannot verify: %d. Warnings: %d. Notes: %d.\n", count[rules.Error], count[rules.CannotVerify], count[rules.Warning], count[rules.Note])
	}
	_, err := io.WriteString(w, strings.TrimPrefix(b.String(), "\n"))
	return err
}

func describe(g rules.Summary) string {
	title := "Plain gate"
	if g.Fenced {
		title = "Fenced gate"
	}
	if g.Gate != "" {
		title += " " + g.Gate
	}
	if g.Inferred {
		title += " (inferred)"
	}
	list := func(names []string) string { return cmp.Or(strings.Join(names, ", "), "not found") }
	return terminal.Text(fmt.Sprintf("%s: user %s; app path %s; installer path %s", title, cmp.Or(g.User, "not known"), list(g.App), list(g.Installer)))
}
