// Package simsql is a database/sql driver for a database of the simulator in
// another process. It takes the SQL that is sent to Oracle, and its errors have
// a Code method and an "ORA-nnnnn:" text, like godror's.
package simsql

import (
	"bufio"
	"context"
	"database/sql/driver"
	"encoding/gob"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/ebrgate/ebrgate/gg/sim/internal/sqlwire"
)

const noListener = 12541

// IsDSN reports whether dsn is meant for this driver.
func IsDSN(dsn string) bool { return strings.HasPrefix(dsn, "sim://") }

// Connector returns a connector, for sql.OpenDB, to sim://127.0.0.1:PORT/NAME.
// The password travels in the clear, so the host must be on loopback.
func Connector(dsn, user, password string) (driver.Connector, error) {
	return newConnector(dsn, user, password)
}

// A Result is the rows of one query, in which NULL is nil.
type Result = sqlwire.Result

// Run logs in, runs a script as one transaction, and returns the result of each of its queries.
func Run(ctx context.Context, dsn, user, password, script string) ([]Result, error) {
	c, err := newConnector(dsn, user, password)
	if err != nil {
		return nil, err
	}
	session, err := c.connect(ctx)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	reply, err := session.do(ctx, sqlwire.Request{SQL: script}, nil)
	return reply.Results, err
}

func newConnector(dsn, user, password string) (connector, error) {
	u, err := url.Parse(dsn)
	if err != nil || !IsDSN(dsn) || u.User != nil || u.Port() == "" || len(u.Path) < 2 ||
		u.Hostname() != "localhost" && !net.ParseIP(u.Hostname()).IsLoopback() {
		return connector{}, errors.New("a simulated database is named sim://127.0.0.1:PORT/NAME")
	}
	return connector{u.Host, u.EscapedPath(), user, password}, nil
}

type connector struct{ address, path, user, password string }

func (c connector) Driver() driver.Driver { return c }

func (c connector) Open(string) (driver.Conn, error) { return c.Connect(context.Background()) }

func (c connector) Connect(ctx context.Context) (driver.Conn, error) {
	session, err := c.connect(ctx)
	if err != nil {
		return nil, err
	}
	return session, nil
}

func (c connector) connect(ctx context.Context) (*conn, error) {
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", c.address)
	if err != nil {
		return nil, failure(ctx, noListener, "TNS:no listener", err)
	}
	in := bufio.NewReader(socket)
	link := socketLink{socket, gob.NewDecoder(in), gob.NewEncoder(socket)}
	reply, err := link.await(ctx, func() error { return c.upgrade(socket, in) })
	switch {
	case err != nil || ctx.Err() != nil:
		err = failure(ctx, noListener, "TNS:no listener", err)
	case reply.Err != nil:
		err = reply.Err
	default:
		return &conn{link: link}, nil
	}
	_ = socket.Close()
	return nil, err
}

type socketLink struct {
	net.Conn
	in  *gob.Decoder
	out *gob.Encoder
}

func (l socketLink) Exchange(ctx context.Context, request Request) (Reply, error) {
	request.Pack = true
	return l.await(ctx, func() error { return l.out.Encode(request) })
}

// await sends something and reads the reply. Cancelling it ends the session.
func (l socketLink) await(ctx context.Context, send func() error) (reply Reply, err error) {
	defer context.AfterFunc(ctx, func() { _ = l.Close() })()
	if err = send(); err == nil {
		err = l.in.Decode(&reply)
	}
	return reply.Unpack(), err
}

func (c connector) upgrade(socket net.Conn, in *bufio.Reader) error {
	request, err := http.NewRequest(http.MethodGet, "http://"+c.address+c.path, nil)
	if err != nil {
		return err
	}
	request.SetBasicAuth(c.user, c.password)
	request.Header.Set("Connection", "Upgrade")
	request.Header.Set("Upgrade", sqlwire.Protocol)
	if err := request.Write(socket); err != nil {
		return err
	}
	response, err := http.ReadResponse(in, request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusSwitchingProtocols {
		return fmt.Errorf("%s is not a simulated database: it answered %s", c.address, response.Status)
	}
	return nil
}

// failure is the context's error if that is why the network failed.
func failure(ctx context.Context, number int, text string, cause error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return &sqlwire.Error{Number: number, Text: text + ": " + cause.Error()}
}
