package config

import (
	"errors"
	"net/url"
	"strings"

	"github.com/ebrgate/ebrgate/events"
)

// A Database is how diff and repair reach one side.
type Database struct {
	Oracle     // for PostgreSQL, DSN is a URL, and the user and password may be left to libpq's own settings
	PostgreSQL bool
}

func isPostgreSQL(dsn string) bool {
	return strings.HasPrefix(dsn, "postgres://") || strings.HasPrefix(dsn, "postgresql://")
}

type targetKey struct {
	source     string
	deployment events.Deployment
}

// targetLogin notes the login of a source's target. The variables describe one
// target alone, so that its password is sent to no other database.
func (l *loader) targetLogin(s *section, own bool) oracleSettings {
	o := oracleSettings{dsn: s.text("dsn"), user: s.text("user"), password: l.secretKeys(s, "password")}
	read(l.reader, o.dsn, parseTargetDSN)
	if own {
		o.dsn, o.user = o.dsn.or(l.vars.TargetDSN), o.user.or(l.vars.TargetUser)
		o.password = o.password.or(secretSource{variable: l.vars.TargetPassword, file: l.vars.TargetPasswordFile})
	}
	return o
}

func parseTargetDSN(s string) (string, error) {
	if !isPostgreSQL(s) {
		return parseDSN(s)
	}
	if u, err := url.Parse(s); err != nil || strings.Contains(s, "@") || u.Query().Has("password") {
		return "", errors.New("must be postgres://host:port/database, with no user or password; they have settings of their own")
	}
	return s, nil
}

// TargetDatabase checks and returns the login of a source's target. Where
// GoldenGate reaches both by one alias, what is left out follows the source's.
func (c *Config) TargetDatabase(source Source, at events.Deployment) (Database, error) {
	r, s, own := &reader{}, c.unchecked.targets[targetKey{source.Name, at}], c.unchecked.databases[source.Name]
	target, _ := source.App.Target(at)
	if at == source.App.Deployment && target.Credentials == source.App.Credentials && own.dsn.given() && !s.dsn.given() {
		if s.dsn = own.dsn; !s.user.given() {
			s.user, s.password = own.user, own.password
		}
	}
	r.require(s.dsn, "the target database, as host:port/service, a TNS alias or postgres://host:port/database")
	r.require(s.user, "the user for the target database")
	db := Database{Oracle: Oracle{DSN: read(r, s.dsn, parseTargetDSN), User: s.user.text}, PostgreSQL: isPostgreSQL(s.dsn.text)}
	if db.PostgreSQL {
		db.Password = r.secret(s.password)
	} else {
		db.Password, db.TNSAdmin = r.requireSecret(s.password, "that user's password"), read(r, own.tnsAdmin, directory)
	}
	return db, r.err()
}

// URLs checks and returns the databases that --source and --target name.
func (e Env) URLs(source, target string) (from, to Database, err error) {
	r, v := &reader{}, e.vars
	from = e.databaseAt(r, setting{name: "--source", text: source}, secretSource{variable: v.SourceURLPassword, file: v.SourceURLPasswordFile})
	to = e.databaseAt(r, setting{name: "--target", text: target}, secretSource{variable: v.TargetURLPassword, file: v.TargetURLPasswordFile})
	return from, to, r.err()
}

func (e Env) databaseAt(r *reader, at setting, password secretSource) Database {
	r.require(at, urlForms)
	db := read(r, at, parseDatabaseURL)
	switch {
	case db.DSN == "" || db.Password.IsSet():
	case db.PostgreSQL:
		db.Password = r.secret(password)
	default:
		db.Password = r.requireSecret(password, "the password for "+at.name)
	}
	if !db.PostgreSQL {
		db.TNSAdmin = read(r, e.vars.TNSAdmin, directory)
	}
	return db
}

const urlForms = "postgres://user@host:port/database, oracle://user@host:port/service or oracle://user@TNS_ALIAS"

// parseDatabaseURL takes the password out. No error quotes the URL.
func parseDatabaseURL(s string) (Database, error) {
	u, err := url.Parse(s)
	// A password with a bare /, ? or # would pass for a part of the address, which errors do quote.
	if err != nil || u.Opaque != "" || u.Fragment != "" || strings.Contains(u.EscapedPath()+u.RawQuery, "@") {
		return Database{}, errors.New("is not a URL such as " + urlForms + "; in a password, write characters such as / ? # @ % as %2F %3F %23 %40 %25")
	}
	password, _ := u.User.Password()
	db := Database{Oracle: Oracle{User: u.User.Username()}, PostgreSQL: isPostgreSQL(s)}
	if query := u.Query(); query.Has("password") {
		password = query.Get("password")
		query.Del("password")
		u.RawQuery = strings.ReplaceAll(query.Encode(), "+", "%20")
	}
	u.User = nil
	db.DSN, db.Password = u.String(), NewSecret(password)
	switch {
	case db.PostgreSQL:
	case u.Scheme != "oracle" && u.Scheme != "sim" || u.Host == "" || db.User == "":
		return Database{}, errors.New("must be " + urlForms)
	default:
		db.DSN = strings.TrimPrefix(db.DSN, "oracle://")
	}
	return db, nil
}

// MaxCompareSessions is the most that can be set.
const MaxCompareSessions = 64

// CompareSessions is how many sessions diff and repair may read a database with.
func (e Env) CompareSessions() (int, error) {
	r := &reader{}
	n := read(r, e.vars.CompareSessions, between(1, MaxCompareSessions))
	return n, r.err()
}
