package sim

import (
	"context"
	"encoding/gob"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/ebrgate/ebrgate/gg/sim/internal/sqlwire"
)

// scriptLimit ends a runaway statement, during which the whole world stands still.
const scriptLimit = 30 * time.Second

// Listen lets other processes reach the database through simsql, on a loopback
// port, until the world closes. It returns the DSN.
func (db *Database) Listen() (dsn string, err error) {
	w := db.w
	w.lock()
	defer w.unlock()
	if w.sqlAddress == "" {
		if w.sqlAddress, err = w.listen(http.HandlerFunc(w.serveSQL)); err != nil {
			return "", err
		}
	}
	return "sim://" + w.sqlAddress + "/" + db.name, nil
}

func (w *World) serveSQL(rw http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Upgrade") != sqlwire.Protocol {
		http.Error(rw, "This is a simulated database. Connect with simsql.", http.StatusUpgradeRequired)
		return
	}
	conn, buffered, err := http.NewResponseController(rw).Hijack()
	if err != nil {
		return
	}
	defer conn.Close()
	_, _ = io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: "+sqlwire.Protocol+"\r\n\r\n")
	in, out := gob.NewDecoder(buffered), gob.NewEncoder(conn)

	session, err := w.admit(r, conn)
	if err != nil {
		_ = out.Encode(sqlwire.Reply{Err: asOra(err)})
		return
	}
	defer func() {
		w.lock()
		defer w.unlock()
		session.rollback()
		delete(w.closers, conn)
		session.db.connected = slices.DeleteFunc(session.db.connected, func(s *Session) bool { return s == session })
	}()
	for reply := (sqlwire.Reply{}); out.Encode(reply) == nil; {
		var request sqlwire.Request
		if in.Decode(&request) != nil {
			return
		}
		ctx, cancel := context.WithTimeout(context.Background(), scriptLimit)
		if reply = session.Answer(ctx, request); request.Pack {
			reply = reply.Pack()
		}
		cancel()
	}
}

func (w *World) admit(r *http.Request, conn io.Closer) (*Session, error) {
	w.lock()
	defer w.unlock()
	db := w.database(strings.TrimPrefix(r.URL.Path, "/"))
	if db == nil {
		return nil, ora(oraNoService, "TNS:listener does not currently know of service requested in connect descriptor")
	}
	user, password, _ := r.BasicAuth()
	session, err := db.login(user, password)
	if err == nil {
		w.closers[conn] = true
		db.connected = append(db.connected, session)
	}
	return session, err
}

// Answer serves one request of the driver simsql, for a test that carries those itself.
func (s *Session) Answer(ctx context.Context, request sqlwire.Request) (reply sqlwire.Reply) {
	if request.Begin {
		s.Begin()
	}
	results, err := s.run(ctx, request.SQL, append([][]Value{request.Args}, request.MoreArgs...)...)
	if err != nil && ctx.Err() != nil {
		err = ora(1013, "the statement was cancelled at the simulator's limit of %v", scriptLimit)
	}
	if err != nil {
		return sqlwire.Reply{Err: asOra(err)}
	}
	for _, result := range results {
		reply.Affected += result.Affected
		if len(result.Columns) > 0 {
			reply.Results = append(reply.Results, sqlwire.Result{Columns: result.Columns, IsText: result.isText, Rows: result.Values})
		}
	}
	return reply
}
