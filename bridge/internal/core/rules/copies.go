package rules

import (
	"slices"

	"github.com/ebrgate/ebrgate/gg/prm"
)

// A Copy is a table that a Replicat fills from a source table's columns of the same names.
type Copy struct {
	Target prm.Name
	// Mapped are the columns that a COLMAP names, on either side. They need no namesake.
	Mapped []string
}

// Copies lists where a Replicat copies a table's columns by name. A COLMAP without USEDEFAULTS copies none.
func (p *Process) Copies(table prm.Name) (copies []Copy) {
	for _, e := range p.tables.covering(table) {
		colmap, has := e.Option("COLMAP")
		if has && !slices.ContainsFunc(colmap.Args, func(n prm.Node) bool { return n.Is("USEDEFAULTS") }) {
			continue
		}
		copies = append(copies, Copy{e.targetOf(table), wordsIn(colmap.Args)})
	}
	return copies
}

func wordsIn(nodes prm.Nodes) (words []string) {
	for _, n := range nodes {
		if n.Kind == prm.Word {
			words = append(words, prm.Fold(n.Text))
		}
		words = append(words, wordsIn(n.Items)...)
	}
	return words
}

// Maps reports whether a Replicat has a MAP for a table.
func (p *Process) Maps(table prm.Name) bool { return len(p.tables.covering(table)) > 0 }
