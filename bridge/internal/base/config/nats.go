package config

import (
	"net/url"
	"strings"
)

// NATS is how to reach the bus. At most one of Password and Token is set, and
// at most one of CredsFile and NKeyFile.
type NATS struct {
	URL         Secret // may hold a login
	Domain      string // the JetStream domain, when it is reached over a leaf node
	InboxPrefix string

	User            string
	Password, Token Secret
	CredsFile       string
	NKeyFile        string

	CAFile, CertFile, KeyFile string
}

// NATS checks and returns how to reach the bus. With NATS_URL unset it is the
// bus that `ebrgate serve` announced in the data directory.
func (e Env) NATS() (NATS, error) {
	if !e.HasNATS() {
		return e.announcedBus()
	}
	r, v := &reader{}, e.vars
	n := NATS{
		URL:    NewSecret(strings.TrimSpace(v.NATSURL.value.Reveal())),
		Domain: read(r, v.JetStreamDomain, parseSubjectToken),
	}
	for server := range strings.SplitSeq(n.URL.Reveal(), ",") {
		if server = strings.TrimSpace(server); !strings.Contains(server, "://") {
			server = "nats://" + server
		}
		if _, err := url.Parse(server); err != nil { // which would quote a password
			r.fail(v.NATSURL.place(), "is malformed; write nats://host:port, with commas between servers")
		}
	}
	n.readLogin(r, v)
	n.CAFile, n.InboxPrefix = read(r, v.NATSCA, readableFile), read(r, v.InboxPrefix, parseSubjectPrefix)
	if r.keyPair(v.NATSCert, v.NATSKey) != nil {
		n.CertFile, n.KeyFile = v.NATSCert.text, v.NATSKey.text
	}
	return n, r.err()
}

func (n *NATS) readLogin(r *reader, v *variables) {
	user := v.NATSUser.value
	n.Password = r.secret(secretSource{variable: v.NATSPassword, file: v.NATSPasswordFile})
	n.Token = r.secret(secretSource{variable: v.NATSToken, file: v.NATSTokenFile})
	switch {
	case n.Token.IsSet() && user.IsSet():
		r.fail(v.NATSUser.place(), "is set, and so is a token; keep one of them")
	case n.Password.IsSet() && !user.IsSet():
		r.require(v.NATSUser.place(), "the user whom the NATS password belongs to")
	case n.Password.IsSet():
		n.User = strings.TrimSpace(user.Reveal())
	case user.IsSet(): // the nats CLI takes a user with no password for a token
		n.Token = user
	}

	n.CredsFile, n.NKeyFile = read(r, v.NATSCreds, readableFile), read(r, v.NATSNKey, readableFile)
	if n.CredsFile != "" && n.NKeyFile != "" {
		r.fail(v.NATSNKey, "is set, and so is %s; keep one of them", v.NATSCreds.name)
	}
}

// HasNATS reports whether NATS_URL is set.
func (e Env) HasNATS() bool { return e.vars.NATSURL.value.IsSet() }

// Replicas is how many copies new streams keep; 0 leaves the choice to the bus.
func (e Env) Replicas() (int, error) {
	r := &reader{}
	n := read(r, e.vars.Replicas, between(1, 5))
	return n, r.err()
}
