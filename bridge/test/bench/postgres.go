package main

import (
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"

	_ "github.com/jackc/pgx/v5/stdlib"
)

// postgres is a server of the run's own, with PostgreSQL's default settings.
type postgres struct {
	port      string
	databases int
}

func startPostgres(bin string) *postgres {
	if bin == "" {
		found, _ := filepath.Glob("/usr/lib/postgresql/*/bin")
		if len(found) == 0 {
			failf("PostgreSQL's server programs are not in /usr/lib/postgresql: install them, or give -postgres")
		}
		bin = found[len(found)-1]
	}
	data := filepath.Join(lab.dir, "postgres")
	check(os.Mkdir(data, 0o700))
	owner := unprivileged()
	if owner != nil {
		check(os.Chown(data, int(owner.Uid), int(owner.Gid)))
	}
	command := func(name string, args ...string) *exec.Cmd {
		cmd := exec.Command(filepath.Join(bin, name), append(args, "-D", data)...)
		cmd.Dir, cmd.SysProcAttr = data, &syscall.SysProcAttr{Credential: owner}
		return cmd
	}
	pg := &postgres{port: freePort()}
	output(command("initdb", "--username=bench", "--auth=trust", "--no-sync", "--locale=C", "--encoding=UTF8"))
	start(command("postgres", "-h", "127.0.0.1", "-p", pg.port, "-k", data))
	return pg
}

// unprivileged is who runs PostgreSQL, which refuses root. Nil is the caller.
func unprivileged() *syscall.Credential {
	if os.Geteuid() != 0 {
		return nil
	}
	nobody := must(user.Lookup("nobody"))
	return &syscall.Credential{Uid: uint32(must(strconv.Atoi(nobody.Uid))), Gid: uint32(must(strconv.Atoi(nobody.Gid)))}
}

func (pg *postgres) dsn(database string) string {
	return fmt.Sprintf("host=127.0.0.1 port=%s user=bench dbname=%s sslmode=disable", pg.port, database)
}

// newDatabase returns the address of an empty database.
func (pg *postgres) newDatabase() string {
	admin := must(sql.Open("pgx", pg.dsn("postgres")))
	defer admin.Close()
	await("PostgreSQL", func() bool { return admin.Ping() == nil })
	pg.databases++
	name := fmt.Sprint("bench", pg.databases)
	must(admin.Exec("CREATE DATABASE " + name))
	must(admin.Exec("CHECKPOINT")) // so that no measure pays for the writes of the one before
	return pg.dsn(name)
}
