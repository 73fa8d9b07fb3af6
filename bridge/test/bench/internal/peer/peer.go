// Package peer is what the two peers' programs share: their settings, their
// event and their calls to GoldenGate.
package peer

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/cloudevents/sdk-go/v2/event"
)

// Settings arrange one bridge. A program takes them as JSON in its second
// argument, and its half of the bridge, "poll" or "act", in the first.
type Settings struct {
	Name           string // of its table, its streams and its subjects
	NATS, Postgres string

	Poll  time.Duration // zero for the default, a second
	Batch int           // rows in a read; zero for the default, 100

	CrashSafe bool     // one event in flight per durable, and a short wait for its ack
	Durables  []string // the gates that get a durable each; if none, one serves all

	GoldenGate, User, Password string
	MaxCalls                   int    // in flight
	Calls                      []Call // for each event, in order
}

// Main runs the half that the arguments name, until it fails.
func Main(poll, act func(Settings) error) {
	var s Settings
	if err := json.Unmarshal([]byte(os.Args[2]), &s); err != nil {
		log.Fatal(err)
	}
	log.Fatal(map[string]func(Settings) error{"poll": poll, "act": act}[os.Args[1]](s))
}

// Installs is the subject of a gate's markers.
func (s Settings) Installs(gate string) string { return s.Name + ".install." + gate }

// Released is the subject of a run's outcome. It has the tokens of ebrgate's.
func (s Settings) Released(m Marker) string {
	return s.Name + ".outcome.default." + m.Gate + ".released." + m.Run
}

// A Marker says that a run has completed.
type Marker struct {
	Seq     int    `json:"seq"`
	Gate    string `json:"gate"`
	Run     string `json:"run"`
	User    string `json:"user"`
	Edition string `json:"edition"`
	After   int64  `json:"after,string"` // the SCN of the run's start
}

// Event wraps the marker in a CloudEvent.
func (m Marker) Event() (event.Event, error) {
	e := event.New()
	e.SetID(strconv.Itoa(m.Seq))
	e.SetSource("/markers/" + m.Gate)
	e.SetType("install.completed.v1")
	e.SetTime(time.Now())
	return e, e.SetData(event.ApplicationJSON, m)
}

// A Call is a request to the Admin API, for any gate and run.
type Call struct{ Method, Path, Body string }

// What a call leaves open.
const (
	Number = "{number}" // of the gate, which is in the names of its processes
	After  = "{after}"
)

// Releaser returns the function that makes a marker's calls. It reads each reply, and judges only its status.
func (s Settings) Releaser() func(Marker) error {
	client := &http.Client{Transport: &http.Transport{MaxConnsPerHost: s.MaxCalls, MaxIdleConnsPerHost: s.MaxCalls}}
	return func(m Marker) error {
		fill := strings.NewReplacer(Number, m.Gate[1:], After, strconv.FormatInt(m.After, 10)).Replace
		for _, c := range s.Calls {
			if err := s.send(client, Call{c.Method, fill(c.Path), fill(c.Body)}); err != nil {
				return err
			}
		}
		return nil
	}
}

func (s Settings) send(client *http.Client, c Call) error {
	req, err := http.NewRequest(c.Method, s.GoldenGate+"/services/v2"+c.Path, strings.NewReader(c.Body))
	if err != nil {
		return err
	}
	req.SetBasicAuth(s.User, s.Password)
	req.Header.Set("Content-Type", "application/json")
	resp, err := client.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode >= http.StatusBadRequest {
		return fmt.Errorf("%s %s: %s", c.Method, c.Path, resp.Status)
	}
	_, err = io.Copy(io.Discard, resp.Body)
	return err
}
