// Package pgtest runs a private PostgreSQL server on loopback, for tests and the benchmark.
package pgtest

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
)

// ErrNotInstalled says that Debian's server programs were not found.
var ErrNotInstalled = errors.New("PostgreSQL's server programs are not in /usr/lib/postgresql")

// Superuser needs no password. Nor does any other role.
const Superuser = "admin"

// A Server is a running PostgreSQL with a data directory of its own.
type Server struct {
	Bin  string // the directory of its programs
	Port string

	dir       string
	process   *exec.Cmd
	exited    chan struct{}
	databases atomic.Int64
}

// Start runs a new server from the programs in bin, or from Debian's if bin is
// empty. Settings are written NAME=VALUE.
func Start(bin string, settings ...string) (_ *Server, err error) {
	if bin == "" {
		found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
		if len(found) == 0 {
			return nil, ErrNotInstalled
		}
		bin = filepath.Dir(found[len(found)-1])
	}
	s := &Server{Bin: bin, exited: make(chan struct{})}
	if s.dir, err = os.MkdirTemp("", "ebrgate-postgres-"); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			s.Stop()
		}
	}()
	owner, err := s.disown()
	if err != nil {
		return nil, err
	}
	command := func(name string, args ...string) *exec.Cmd {
		cmd := exec.Command(filepath.Join(bin, name), append(args, "-D", filepath.Join(s.dir, "data"))...)
		cmd.Dir, cmd.SysProcAttr = s.dir, attributes(owner)
		return cmd
	}
	if output, err := command("initdb", "--username="+Superuser, "--auth=trust", "--no-sync", "--locale=C", "--encoding=UTF8").CombinedOutput(); err != nil {
		return nil, fmt.Errorf("initdb: %w\n%s", err, output)
	}
	if s.Port, err = freePort(); err != nil {
		return nil, err
	}
	args := []string{"-h", "127.0.0.1", "-p", s.Port, "-k", s.dir}
	for _, setting := range settings {
		args = append(args, "-c", setting)
	}
	return s, s.run(command("postgres", args...))
}

// disown gives the directory to whoever will run PostgreSQL, which refuses root. Nil is the caller.
func (s *Server) disown() (*syscall.Credential, error) {
	if os.Geteuid() != 0 {
		return nil, nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return nil, err
	}
	uid, uidErr := strconv.Atoi(nobody.Uid)
	gid, gidErr := strconv.Atoi(nobody.Gid)
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, errors.Join(uidErr, gidErr, os.Chown(s.dir, uid, gid))
}

func freePort() (string, error) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return strconv.Itoa(l.Addr().(*net.TCPAddr).Port), l.Close()
}

// run returns once the server answers.
func (s *Server) run(cmd *exec.Cmd) error {
	log, err := os.Create(filepath.Join(s.dir, "log"))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return err
	}
	s.process = cmd
	go func() {
		_ = cmd.Wait() // the log says why
		close(s.exited)
	}()
	for timeout := time.After(time.Minute); s.Exec("SELECT") != nil; {
		select {
		case <-time.After(10 * time.Millisecond):
			continue
		case <-s.exited:
		case <-timeout:
		}
		text, _ := os.ReadFile(log.Name())
		return fmt.Errorf("PostgreSQL did not start:\n%s", text)
	}
	return nil
}

// Stop ends the server and removes its data.
func (s *Server) Stop() {
	if s.process != nil {
		_ = s.process.Process.Signal(syscall.SIGQUIT) // it may be gone already
		<-s.exited
	}
	_ = os.RemoveAll(s.dir)
}

// URL is the address of a database for a role.
func (s *Server) URL(role, database string) string { return url(s.Port, role, database) }

func url(port, role, database string) string {
	return fmt.Sprintf("postgres://%s@127.0.0.1:%s/%s?sslmode=disable", role, port, database)
}

// Exec runs a statement that concerns the whole server.
func (s *Server) Exec(sql string) error {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, s.URL(Superuser, "postgres"))
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, sql)
	return err
}

// CreateDatabase returns the name of an empty one. Options are those of CREATE DATABASE.
func (s *Server) CreateDatabase(options string) (string, error) {
	name := fmt.Sprint("db", s.databases.Add(1))
	return name, s.Exec("CREATE DATABASE " + name + " TEMPLATE template0 " + options)
}

// Install runs a script of deploy/postgres with psql, as a DBA would.
func (s *Server) Install(database, script, login string) error {
	path := testkit.RepoPath("deploy/postgres/" + script)
	psql := exec.Command(filepath.Join(s.Bin, "psql"), "-X", "-v", "login="+login, "-f", path, s.URL(Superuser, database))
	if output, err := psql.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", script, err, output)
	}
	return nil
}
