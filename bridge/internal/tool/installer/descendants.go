package installer

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/prometheus/procfs"
)

// A descendant is a process that a command has started.
type descendant struct {
	pid  int
	name string
}

// descendantsOf lists the processes below one. It leaves out those that are spared, with all below them.
func descendantsOf(ancestor int, spare []string) (found []descendant, spared int, err error) {
	all, err := procfs.AllProcs()
	if err != nil {
		return nil, 0, fmt.Errorf("list the command's processes: %w", err)
	}
	children, names := map[int][]procfs.Proc{}, map[int]string{}
	for _, p := range all {
		if stat, err := p.Stat(); err == nil { // it may have just ended
			children[stat.PPID], names[p.PID] = append(children[stat.PPID], p), stat.Comm
		}
	}
	for queue := children[ancestor]; len(queue) > 0; queue = queue[1:] {
		p := queue[0]
		words, _ := p.CmdLine()
		if slices.ContainsFunc(append(words, names[p.PID]), func(word string) bool { return slices.Contains(spare, filepath.Base(word)) }) {
			spared++
			continue
		}
		found, queue = append(found, descendant{p.PID, names[p.PID]}), append(queue, children[p.PID]...)
	}
	return found, spared, nil
}

// listProcesses gives no arguments, since they may hold a password.
func listProcesses(processes []descendant) string {
	const most = 8
	var names []string
	for _, p := range processes[:min(len(processes), most)] {
		names = append(names, fmt.Sprintf("%s (pid %d)", p.name, p.pid))
	}
	if len(processes) > most {
		names = append(names, fmt.Sprintf("and %d more", len(processes)-most))
	}
	return strings.Join(names, ", ")
}
