package installer

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"os/exec"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// The keeper is this program, started again as the command's parent. The kernel
// hands it every process that loses its own parent, so the installer's processes
// are exactly the keeper's descendants, however they detach themselves. It lives
// until the last has ended, and holds the gate's lock even if `run` is killed.

// keeperName is the first argument of a keeper. There follow the descriptors of
// its reports and of the lock, the command's path, and the command's arguments.
const keeperName = "ebrgate-keeper"

func init() {
	if len(os.Args) > 4 && os.Args[0] == keeperName {
		reports := inheritedFile(os.Args[1])
		lock := inheritedFile(os.Args[2])
		keep(json.NewEncoder(reports), os.Args[3], os.Args[4:])
		lock.Close()
		os.Exit(0)
	}
}

// A keeperReport says that the command has started, or how it has ended.
type keeperReport struct {
	PID        int
	Ended      bool
	Status     int    // as a shell would give it
	StartError string // why it could not be executed
}

// inheritedFile opens a descriptor that the command is not to inherit.
func inheritedFile(number string) *os.File {
	fd, _ := strconv.Atoi(number)
	unix.CloseOnExec(fd)
	return os.NewFile(uintptr(fd), number)
}

// keep is all that a keeper does. It ignores errors of reporting, since `run` may be gone.
func keep(reports *json.Encoder, path string, args []string) {
	catchSignals() // and drop them: `run` passes on those that are meant for the command
	cmd := &exec.Cmd{Path: path, Args: args, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, SysProcAttr: ownGroupUnlessAtTerminal()}
	err := adoptOrphans()
	if err == nil {
		err = explainStart(cmd.Start())
	}
	if err != nil {
		_ = reports.Encode(keeperReport{Ended: true, StartError: err.Error()})
		return
	}
	_ = errors.Join(os.Stdin.Close(), os.Stdout.Close(), os.Stderr.Close(), reports.Encode(keeperReport{PID: cmd.Process.Pid}))
	for {
		var how unix.WaitStatus
		switch pid, err := unix.Wait4(-1, &how, 0, nil); {
		case errors.Is(err, unix.ECHILD):
			return
		case pid != cmd.Process.Pid:
		case how.Signaled():
			_ = reports.Encode(keeperReport{Ended: true, Status: 128 + int(how.Signal())})
		default:
			_ = reports.Encode(keeperReport{Ended: true, Status: how.ExitStatus()})
		}
	}
}

// statusCannotStart is what a shell gives for a command that it finds but cannot run.
const statusCannotStart = 126

// explainStart adds advice to an error that, for a file which exists, is about a script's first line.
func explainStart(err error) error {
	if errors.Is(err, unix.ENOEXEC) || errors.Is(err, unix.ENOENT) {
		return fmt.Errorf("%w; a script must begin with #! and an interpreter that exists, such as #!/bin/sh, with no byte-order mark and no Windows line ends", err)
	}
	return err
}

// In a group of its own, a signal also reaches the sqlplus under a script. At
// a terminal, a group of its own could not read the keyboard.
func ownGroupUnlessAtTerminal() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: !hasTerminal()}
}

// A keeper is a running keeper, as `run` sees it.
type keeper struct {
	cmd     *exec.Cmd
	reports <-chan keeperReport // closed when the keeper has ended
}

// startKeeper has a keeper execute a command, with the command's environment, input and output.
func startKeeper(command *exec.Cmd, lock *os.File) (*keeper, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer writer.Close()
	cmd := &exec.Cmd{
		Path: "/proc/self/exe", Args: []string{keeperName}, Env: command.Env, SysProcAttr: ownGroupUnlessAtTerminal(),
		Stdin: command.Stdin, Stdout: command.Stdout, Stderr: command.Stderr, WaitDelay: lateSignalDelay,
	}
	const firstExtra = 3
	for _, file := range []*os.File{writer, lock} {
		for callers := range callersFilesFrom(firstExtra + len(cmd.ExtraFiles)) {
			defer callers.Close()
			cmd.ExtraFiles = append(cmd.ExtraFiles, callers)
		}
		cmd.Args, cmd.ExtraFiles = append(cmd.Args, strconv.Itoa(firstExtra+len(cmd.ExtraFiles))), append(cmd.ExtraFiles, file)
	}
	cmd.Args = append(append(cmd.Args, command.Path), command.Args...)
	if err := cmd.Start(); err != nil {
		reader.Close()
		return nil, fmt.Errorf("start the command's keeper: %w", err)
	}
	return &keeper{cmd, decodeReports(reader)}, nil
}

// callersFilesFrom copies the descriptors that this process inherited, as from `3>log`,
// up to the first that it did not. They keep their numbers for the command.
func callersFilesFrom(first int) iter.Seq[*os.File] {
	return func(yield func(*os.File) bool) {
		for fd := uintptr(first); ; fd++ {
			if flags, err := unix.FcntlInt(fd, unix.F_GETFD, 0); err != nil || flags&unix.FD_CLOEXEC != 0 {
				return
			}
			copied, err := unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0)
			if err != nil || !yield(os.NewFile(uintptr(copied), "inherited")) {
				return
			}
		}
	}
}

func decodeReports(pipe io.ReadCloser) <-chan keeperReport {
	reports := make(chan keeperReport, 2)
	go func() {
		defer close(reports)
		defer pipe.Close()
		for decoder := json.NewDecoder(pipe); ; {
			var report keeperReport
			if decoder.Decode(&report) != nil {
				return
			}
			reports <- report
		}
	}()
	return reports
}

var errKeeperKilled = errors.New("the process " + keeperName + " was killed, so the installer's processes may still be running")

// collect waits for a keeper that has ended. Unless it was killed, no process of the command is left.
func (k *keeper) collect() error {
	_ = k.cmd.Wait() // what matters is in its state
	if state := k.cmd.ProcessState; state == nil || !state.Success() {
		return errKeeperKilled
	}
	return nil
}

// dismiss ends the keeper, and leaves its processes running.
func (k *keeper) dismiss() {
	_ = k.cmd.Process.Kill() // it may have just ended
	_ = k.cmd.Wait()
}
