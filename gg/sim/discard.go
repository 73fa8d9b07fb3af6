package sim

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/ebrgate/ebrgate/gg/prm"
)

const megabyte = 1 << 20

// discardOptions are those of DISCARDFILE and NODISCARDFILE.
type discardOptions struct {
	disabled, appends bool
	maxBytes          int
}

// read takes the arguments of DISCARDFILE. The file keeps its default name, whatever they say.
func (o *discardOptions) read(args prm.Nodes) error {
	units := map[string]int{"MAXBYTES": 1, "MEGABYTES": megabyte}
	for i, part := range args.Split() {
		switch words := part.Words(); {
		case len(words) == 1 && (words[0] == "APPEND" || words[0] == "PURGE"):
			o.appends = words[0] == "APPEND"
		case len(words) == 2 && units[words[0]] != 0:
			n, err := strconv.Atoi(words[1])
			if err != nil || n < 1 {
				return errCannotTake(part)
			}
			o.maxBytes = n * units[words[0]]
		case i > 0 || len(part) > 1:
			return errCannotTake(part)
		}
	}
	return nil
}

// A discardFile holds the records that one life did not apply, with their values.
type discardFile struct {
	discardOptions
	lines []string
	size  int
}

func (g *group) openDiscardFile(o discardOptions) error {
	f := &g.life.discards
	if o.appends && len(g.lives) > 1 {
		*f = g.lives[1].discards
		f.lines = slices.Clip(f.lines)
	}
	f.discardOptions = o
	return g.appendToDiscardFile(fmt.Sprintf("Oracle GoldenGate %s for Oracle process started, group %s discard file opened: %s",
		g.kind.program, g.name, g.life.started.Format(time.DateTime)))
}

// discardRecord writes a change to the discard file, under the lines that say why.
func (g *group) discardRecord(c *change, at Position, reasons ...string) error {
	lines := slices.Concat([]string{"", "Current time: " + g.d.w.now().Format(time.DateTime)}, reasons)
	lines = append(lines, fmt.Sprintf("Record at seqno %d rba %d: %s on %s", at.Sequence, at.Offset, g.operationType(c), c.table), "*")
	for _, column := range c.table.columns {
		if v, ok := c.image()[column]; v != nil {
			lines = append(lines, column+" = "+text(v))
		} else if ok {
			lines = append(lines, column+" = NULL")
		}
	}
	return g.appendToDiscardFile(append(lines, "*")...)
}

// appendToDiscardFile fails if the file is full, which abends the process.
func (g *group) appendToDiscardFile(lines ...string) error {
	f := &g.life.discards
	if f.disabled {
		return nil
	}
	size := f.size
	for _, line := range lines {
		size += len(line) + 1
	}
	if size > f.maxBytes {
		return failure("OGG-01172", "Discard file (%s.dsc) exceeded max bytes (%d).", g.name, f.maxBytes)
	}
	f.lines, f.size = append(f.lines, lines...), size
	return nil
}

// discard writes the mapping's change to the discard file.
func (m *mapping) discard(action errorAction, cause *OraError) error {
	return m.discardRecord(m.change, m.delivery.record.start, "OCI Error "+cause.Error(),
		fmt.Sprintf("Discarding record on action %s on error %d", action, cause.Number),
		fmt.Sprintf("Problem replicating %s to %s", m.change.table, m.targetName))
}
