package check

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/ebrgate/ebrgate/bridge/internal/base/config"
	"github.com/ebrgate/ebrgate/bridge/internal/core/rules"
	"github.com/ebrgate/ebrgate/bridge/internal/tool/check/debezium"
	"github.com/ebrgate/ebrgate/gg/prm"
)

// Stdin is the name that stands for standard input.
const Stdin = "-"

// Files checks parameter files as one set, and any Debezium connectors among
// them. The error is for a named file that cannot be read.
func Files(names []string, stdin io.Reader, site *config.Config, options debezium.Options) (rules.Report, error) {
	var connectors []debezium.File
	var files []parameterFile
	seen := map[string]bool{}
	for _, name := range names {
		id := absPath(name)
		if seen[id] {
			continue
		}
		seen[id] = true
		input, err := readInput(name, stdin)
		if err != nil {
			return rules.Report{}, err
		}
		if debezium.Recognise(input) {
			connectors = append(connectors, input)
			continue
		}
		files = append(files, parameterFile{rules.ReadFile(filepath.Dir(id), input.Name, input.Content, obeyResolver(name)), id})
	}
	options.Tables = plainTables(site)
	return merge(parameterSet(files, site), debezium.Check(connectors, options)), nil
}

type parameterFile struct {
	*rules.Process
	id string
}

// absPath is the same for every spelling of one path.
func absPath(name string) string {
	if abs, err := filepath.Abs(name); err == nil {
		return abs
	}
	return name
}

func readInput(name string, stdin io.Reader) (debezium.File, error) {
	if name == Stdin {
		data, err := readLimited(stdin)
		return debezium.File{Name: "standard input", Content: data}, err
	}
	data, err := readFile(name)
	if errors.Is(err, syscall.EISDIR) {
		err = fmt.Errorf("%s is a directory: name its files, as in %s", name, filepath.Join(name, "*.prm"))
	}
	return debezium.File{Name: filepath.Clean(name), Content: data}, err
}

func readFile(name string) ([]byte, error) {
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return readLimited(f)
}

// readLimited reads one byte past the limit, for the parser to refuse.
func readLimited(r io.Reader) ([]byte, error) { return io.ReadAll(io.LimitReader(r, prm.MaxSize+1)) }

// obeyResolver finds what the process's file obeys. GoldenGate starts from its own
// home, which is not known here, and the file may have been copied off its host.
// So this tries the directory of the obeying file and of the process's, that one's
// parent as for ./dirprm/x, and last the bare file name beside them.
func obeyResolver(process string) prm.Resolver {
	return func(from, name string) (string, []byte, error) {
		name = strings.ReplaceAll(name, `\`, "/")
		near, processDir := filepath.Dir(from), filepath.Dir(process)
		candidates := []string{filepath.Join(near, name), filepath.Join(processDir, name), filepath.Join(processDir, "..", name)}
		if filepath.IsAbs(name) {
			candidates = []string{name}
		}
		for _, candidate := range append(candidates, filepath.Join(near, path.Base(name))) {
			if info, err := os.Stat(candidate); err == nil && info.Mode().IsRegular() {
				data, err := readFile(candidate)
				return candidate, data, err
			}
		}
		return "", nil, fs.ErrNotExist
	}
}

func parameterSet(files []parameterFile, site *config.Config) rules.Report {
	obeyed := map[string]bool{}
	for _, f := range files {
		for _, name := range f.Obeyed() {
			// Files in a cycle obey each other, but then they have no Obeyed and stay.
			obeyed[absPath(name)] = true
		}
	}
	var processes []*rules.Process
	for _, f := range files {
		if !obeyed[f.id] {
			processes = append(processes, f.Process)
		}
	}
	// Every setting but the installer's user has a default, so without one there are no settings.
	if len(processes) == 0 || !slices.ContainsFunc(site.Gates, func(g config.Gate) bool { return g.User != "" }) {
		return rules.Set(processes, nil)
	}
	found := matchFiles(processes, allProcesses(site))
	var known []rules.Gate
	var missing []rules.Finding
	for _, g := range site.Gates {
		app := extractOf(site.SourceOf(g).App)
		if len(found.lookUp(append(processesOf(g.Path), app))) > 0 {
			known = append(known, found.gate(site, g))
			missing = append(missing, found.notAmongFiles(g, append(processesOf(g.Path), app))...)
		}
	}
	report := rules.Set(processes, known)
	if known == nil {
		missing = append(missing, noneNamedFinding(site, processes, report.Gates))
	}
	return merge(report, missing)
}

// noneNamedFinding says that the settings name none of the processes. That matters if the
// files hold back someone else, unless the settings are plainly about other schemas.
func noneNamedFinding(site *config.Config, processes []*rules.Process, inferred []rules.Summary) rules.Finding {
	const message = "the settings name none of these Extracts or held Replicats, so the paths were inferred from the files"
	var schemas []string
	for _, p := range processes {
		schemas = append(schemas, p.Schemas()...)
	}
	here := func(t config.Table) bool { return slices.Contains(schemas, t.Schema) }
	concerned := func(g config.Gate) bool { return len(g.Path.Tables) == 0 || slices.ContainsFunc(g.Path.Tables, here) }
	held := func(g config.Gate) bool {
		return slices.ContainsFunc(inferred, func(s rules.Summary) bool { return s.User == g.User })
	}
	if slices.ContainsFunc(site.Gates, held) || !slices.ContainsFunc(site.Gates, concerned) {
		return rules.Finding{ID: rules.PathUnknown, Severity: rules.Note, Message: message}
	}
	return rules.Finding{
		ID: rules.PathUnknown, Severity: rules.CannotVerify,
		Message: message + "; none is for an installer that the settings name, so if these are its database's files, its changes are not held",
		Fix:     "correct the user and the process names in the settings, or check the files without settings",
	}
}

// matchFiles finds each configured process's file by its process name. Where deployments share
// a name, the file's directory or else its alias must tell which is meant.
func matchFiles(processes []*rules.Process, configured []configuredProcess) foundProcesses {
	found := foundProcesses{}
	for _, s := range configured {
		rivals := slices.DeleteFunc(slices.Clone(configured), func(o configuredProcess) bool { return o == s || o.Process != s.Process })
		inDirectory := func(p *rules.Process, o configuredProcess) bool {
			return strings.EqualFold(filepath.Base(p.Site), string(o.deployment))
		}
		i := slices.IndexFunc(processes, func(p *rules.Process) bool {
			contested := slices.ContainsFunc(rivals, func(o configuredProcess) bool { return inDirectory(p, o) || p.Uses(o.credentials) })
			return p.Process == s.Process && (len(rivals) == 0 || inDirectory(p, s) || p.Uses(s.credentials) && !contested)
		})
		if i >= 0 {
			found[s] = processes[i]
		}
	}
	// A file belongs to the deployment of its configured process. So does any other file with the same directory and login.
	sites := map[*rules.Process]string{}
	for _, s := range configured {
		for _, p := range processes {
			if matched, ok := found[s]; ok && (p == matched || sites[p] == "" && p.Site == matched.Site && p.Uses(s.credentials)) {
				sites[p] = string(s.deployment)
			}
		}
	}
	for p, site := range sites {
		p.Site = site
	}
	return found
}

// notAmongFiles reports a gate's processes that have no file, in the deployments that have some.
func (c foundProcesses) notAmongFiles(g config.Gate, needed []configuredProcess) []rules.Finding {
	var found []rules.Finding
	for _, s := range needed {
		atHand := slices.ContainsFunc(needed, func(o configuredProcess) bool { return o.deployment == s.deployment && c[o] != nil })
		if c[s] == nil && atHand {
			found = append(found, rules.Finding{
				ID: rules.PathMissing, Severity: rules.CannotVerify, Process: s.String(),
				Message: fmt.Sprintf("the gate %s needs this process of deployment %s, whose file is not among those given, so what it does to the installer's changes is not known", g.Name, s.deployment),
				Fix:     "add its parameter file, or correct its name in the settings",
			})
		}
	}
	return found
}

func plainTables(site *config.Config) []string {
	var tables []string
	for _, s := range site.Sources {
		for _, t := range s.App.Tables {
			if !strings.ContainsAny(t.Name, "*?") {
				tables = append(tables, t.String())
			}
		}
	}
	return tables
}
