package config

import (
	"fmt"
	"testing"

	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
	"github.com/ebrgate/ebrgate/events"
)

func spelt(db Database) string {
	return fmt.Sprint(db.PostgreSQL, " ", db.DSN, " ", db.User, " ", db.Password.Reveal())
}

func TestTargetLogin(t *testing.T) {
	source := vars{"ORACLE_DSN": "db/src", "ORACLE_USER": "reader", "ORACLE_PASSWORD": "hunter2"}
	writer := vars{"EBRGATE_TARGET_USER": "writer", "EBRGATE_TARGET_PASSWORD": "other"}
	const fanOut = `
deployments: {hub: {}, east: {}, west: {}}
sources:
  crew:
    deployment: hub
    targets:
      east: {dsn: "postgres://east/crew?sslmode=require", user: fixer, password_env: EAST}
      west: {}
gates: {crew: {user: U}}`
	for name, c := range map[string]struct {
		file     string
		env      vars
		at       events.Deployment
		want     string
		problems []string
	}{
		"one alias":              {want: "false db/src reader hunter2"},
		"one alias, own user":    {env: writer, want: "false db/src writer other"},
		"own user, no password":  {env: vars{"EBRGATE_TARGET_USER": "writer"}, problems: []string{"EBRGATE_TARGET_PASSWORD: is not set"}},
		"own database, no login": {env: vars{"EBRGATE_TARGET_DSN": "db/tgt"}, problems: []string{"EBRGATE_TARGET_USER: is not", "EBRGATE_TARGET_PASSWORD: is not"}},
		"another alias":          {env: merged(writer, vars{"OGG_TARGET_ALIAS": "tgt"}), problems: []string{"EBRGATE_TARGET_DSN: is not set"}},
		"a login in the URL":     {env: merged(writer, vars{"EBRGATE_TARGET_DSN": "postgres://u:hunter2@h/d"}), problems: []string{"EBRGATE_TARGET_DSN: must be"}},
		"from the file":          {file: fanOut, env: vars{"EAST": "e"}, at: "east", want: "true postgres://east/crew?sslmode=require fixer e"},
		"the own deployment's": {
			file: fanOut, env: merged(writer, vars{"EBRGATE_TARGET_DSN": "w/crew", "EBRGATE_DEPLOYMENT": "west"}), at: "west", want: "false w/crew writer other",
		},
		"not another deployment's": {
			file: fanOut, env: merged(writer, vars{"EBRGATE_TARGET_DSN": "w/crew", "EBRGATE_DEPLOYMENT": "east"}), at: "west",
			problems: []string{"gates.yaml:8: sources.crew.targets.west.dsn", "gates.yaml:8: sources.crew.targets.west.user", "gates.yaml:8: sources.crew.targets.west.password_env"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			site := mustLoad(t, c.file, published, source, c.env)
			if c.at == "" {
				c.at = DefaultName
			}
			db, err := site.TargetDatabase(site.Sources[0], c.at)
			if wantProblems(t, err, c.problems...); err == nil {
				testkit.Equal(t, spelt(db), c.want)
			}
		})
	}
}

func TestDatabaseURLs(t *testing.T) {
	env := NewEnv(vars{"EBRGATE_SOURCE_URL_PASSWORD": "outside", "EBRGATE_TARGET_PASSWORD": "the gate's"})
	for url, want := range map[string]string{
		"postgres://u:p%2Fw@h:5432/d?sslmode=disable": "true postgres://h:5432/d?sslmode=disable u p/w",
		"postgresql://h/d?user=u&password=pw":         "true postgresql://h/d?user=u  pw",
		"postgres:///d?host=/run/pg":                  "true postgres:///d?host=/run/pg  outside",
		"oracle://scott@h:1521/orders":                "false h:1521/orders scott outside",
		"oracle://scott:tiger@orders_tp":              "false orders_tp scott tiger",
	} {
		from, to, err := env.URLs(url, "postgres://h/d")
		testkit.OK(t, err)
		testkit.Equal(t, spelt(from), want)
		testkit.Equal(t, to.Password.IsSet(), false)
	}
	for _, url := range []string{
		"postgres://u:1/hunter2@h/d", "postgres://u:1?hunter2@h/d", "postgres://u:1#hunter2@h/d", "postgres://u:hunter2%@h/d",
		"mysql://u:hunter2@h/d", "scott/hunter2@h:1521/orders", "host=h password=hunter2", "oracle://:hunter2@h/s", "postgres:hunter2",
	} {
		_, _, err := env.URLs(url, "postgres://h/d")
		wantProblems(t, err, "--source: ")
	}
	_, _, err := env.URLs("postgres://h/d", "oracle://scott@h/s")
	wantProblems(t, err, "EBRGATE_TARGET_URL_PASSWORD: is not set")
}
