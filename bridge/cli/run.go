package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/ebrgate/ebrgate/bridge/internal/base/connect"
	"github.com/ebrgate/ebrgate/bridge/internal/tool/installer"
)

func wrapCommand(a *app) *cobra.Command {
	var f runFlags
	var cleanup string
	var spare, passEnv []string
	cmd := &cobra.Command{
		Use:   "run --run ID [--resume OLD] [--cleanup COMMAND] -- COMMAND...",
		Short: "Run an installer while its gate is held, then release or discard its changes",
		Long: `Marks the start, waits until every deployment holds, runs the command, marks
complete if it exits with 0 and rollback if not, waits for the outcomes and sums
them up. It exits with 3 while an earlier run's leftovers need a decision.

No marker is written while a process that the command started is alive. After a
success it waits for them, and after a failure it ends them. The command
inherits none of ebrgate's secrets, but for a database login that is its own.

The command's input, output and signals pass through, and its failure status is
returned. Progress goes to stderr. If ebrgate itself is killed, the run stays
held, and "ebrgate status" says how to finish it.

A discard undoes nothing on the source. That is the work of --cleanup, which sh
runs before the rollback marker. If it fails, the run stays held.`,
		Example: `  ebrgate run --run RUN_001 -- ./install.sh
  ebrgate run --run crew-4.2 --cleanup 'liquibase rollback --tag=4.1' -- liquibase update
  ebrgate run --run crew-4.2-2 --resume crew-4.2 --note CHG-1042 -- flyway migrate`,
		Args: func(cmd *cobra.Command, args []string) error {
			// Without --, a flag that is misplaced or lacks its value would change the meaning of the rest.
			if len(args) == 0 || cmd.ArgsLenAtDash() != 0 {
				return errors.New("give the installer's command after --, and before that each of ebrgate's flags with its value")
			}
			if cmd.Flags().Changed("cleanup") && strings.TrimSpace(cleanup) == "" {
				return errors.New("--cleanup is empty: give a command, or leave the flag out")
			}
			if slices.ContainsFunc(spare, func(name string) bool { return name == "" || strings.Contains(name, "/") }) {
				return errors.New("--spare takes a program's name without its folder, such as ssh-agent")
			}
			if slices.ContainsFunc(passEnv, func(name string) bool { return name == "" || strings.Contains(name, "=") }) {
				return errors.New("--pass-env takes a variable's name, without its value")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if _, err := exec.LookPath(args[0]); err != nil {
				return usageError(fmt.Errorf("%w; nothing was marked. %s", err, commandAdvice(err)))
			}
			if _, err := connect.BusOptions(a.env); err != nil {
				return err
			}
			surviveBrokenPipe()
			client, run, err := a.openInstaller(f)
			if err != nil {
				return err
			}
			defer client.Close()
			in := installer.Install{Run: run, Details: f.details, Command: a.child(args...), Spare: spare, PassEnv: passEnv, HoldTimeout: f.timeout}
			if cleanup != "" {
				in.Cleanup = a.child("/bin/sh", "-c", cleanup)
			}
			if cmd.Flags().Changed("timeout") {
				in.OutcomeTimeout = f.timeout
			}
			status, err := client.Wrap(cmd.Context(), in)
			if status != 0 {
				return exitWith(status, err)
			}
			return installerExit(err)
		},
	}
	f.add(cmd, "how long to wait for the hold and, only if given, for the outcome; the command has no limit")
	cmd.Flags().StringVar(&cleanup, "cleanup", "", "a shell `command` that undoes a failed install on the source")
	cmd.Flags().StringSliceVar(&spare, "spare", nil, "let a daemon of this `name`, which does not write, outlive the command; can be repeated")
	cmd.Flags().StringSliceVar(&passEnv, "pass-env", nil, "let the command inherit this `variable`, although it is one of ebrgate's secrets; can be repeated")
	cmd.Flags().SetInterspersed(false) // the command's flags are its own
	return cmd
}

func commandAdvice(err error) string {
	if errors.Is(err, fs.ErrPermission) {
		return "Make it executable with chmod +x, or put its interpreter before it"
	}
	return "Give the program by its path, such as ./install.sh, and each argument as a word of its own"
}

// surviveBrokenPipe lets a command end its run although its output has nowhere to
// go: Ctrl-C ends a tee as well. Unlike ignoring the signal, no child inherits this.
func surviveBrokenPipe() { signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) }

func (a *app) child(args ...string) *exec.Cmd {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = a.stdin, a.stdout, a.stderr
	return cmd
}
