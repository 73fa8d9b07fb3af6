package config

// Oracle is how to reach a source database.
type Oracle struct {
	DSN      string // holds no password
	User     string
	Password Secret
	TNSAdmin string // the directory of tnsnames.ora and the wallet; may be empty
}

type oracleSettings struct {
	dsn, user, tnsAdmin setting
	password            secretSource
}

// oracle notes a source's login. The variables describe this process's own
// source alone, so that its password is sent to no other database.
func (l *loader) oracle(s *section, own bool) oracleSettings {
	o := oracleSettings{
		dsn: s.text("dsn"), user: s.text("user"), password: l.secretKeys(s, "password"),
		tnsAdmin: s.get("tns_admin").filePath().or(l.vars.TNSAdmin),
	}
	read(l.reader, o.dsn, parseDSN)
	if own {
		o.dsn, o.user = o.dsn.or(l.vars.OracleDSN), o.user.or(l.vars.OracleUser)
		o.password = o.password.or(secretSource{variable: l.vars.OraclePassword, file: l.vars.OraclePasswordFile})
	}
	return o
}

// Oracle checks and returns the login of one of [Config.Sources].
func (c *Config) Oracle(source string) (Oracle, error) {
	r, s := &reader{}, c.unchecked.databases[source]
	r.require(s.dsn, "the source database, as host:port/service or a TNS alias")
	r.require(s.user, "the database user")
	o := Oracle{
		DSN: read(r, s.dsn, parseDSN), User: s.user.text,
		Password: r.requireSecret(s.password, "the database user's password"),
		TNSAdmin: read(r, s.tnsAdmin, directory),
	}
	return o, r.err()
}

// HasOracle reports whether a source's database is named at all, for a command that can do without.
func (c *Config) HasOracle(source string) bool { return c.unchecked.databases[source].dsn.given() }
