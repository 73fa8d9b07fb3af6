package config

import (
	"net/url"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/ebrgate/ebrgate/bridge/internal/base/bus"
)

// NATS returns how to reach the bus; the caller adds Log and Patient. With
// NATS_URL unset it is the bus that `ebrgate serve` announced in the data directory.
func (e Env) NATS() (bus.Options, error) {
	r, v := &reader{}, e.vars
	if !v.NATSURL.value.IsSet() {
		return e.announcedBus()
	}
	o := bus.Options{
		URL:    strings.TrimSpace(v.NATSURL.value.Reveal()),
		Domain: read(r, v.JetStreamDomain, parseSubjectToken),
		Auth:   v.natsLogin(r),
	}
	for server := range strings.SplitSeq(o.URL, ",") {
		if server = strings.TrimSpace(server); !strings.Contains(server, "://") {
			server = "nats://" + server
		}
		if _, err := url.Parse(server); err != nil { // which would quote a password
			r.fail(v.NATSURL.place(), "is malformed; write nats://host:port, with commas between servers")
			break
		}
	}
	if ca := read(r, v.NATSCA, readableFile); ca != "" {
		o.Auth = append(o.Auth, nats.RootCAs(ca))
	}
	if r.keyPair(v.NATSCert, v.NATSKey) != nil {
		o.Auth = append(o.Auth, nats.ClientCert(v.NATSCert.text, v.NATSKey.text))
	}
	if prefix := read(r, v.InboxPrefix, parseSubjectPrefix); prefix != "" {
		o.Auth = append(o.Auth, nats.CustomInboxPrefix(prefix))
	}
	return o, r.err()
}

func (v *variables) natsLogin(r *reader) (options []nats.Option) {
	user := v.NATSUser.value
	password := r.secret(secretSource{variable: v.NATSPassword, file: v.NATSPasswordFile})
	token := r.secret(secretSource{variable: v.NATSToken, file: v.NATSTokenFile})
	switch {
	case token.IsSet() && user.IsSet():
		r.fail(v.NATSUser.place(), "is set, and so is a token; keep one of them")
	case password.IsSet() && !user.IsSet():
		r.require(v.NATSUser.place(), "the user whom the NATS password belongs to")
	case password.IsSet():
		options = append(options, nats.UserInfo(strings.TrimSpace(user.Reveal()), password.Reveal()))
	case user.IsSet(): // the nats CLI takes a user with no password for a token
		options = append(options, nats.Token(user.Reveal()))
	case token.IsSet():
		options = append(options, nats.Token(token.Reveal()))
	}

	creds, seed := read(r, v.NATSCreds, readableFile), read(r, v.NATSNKey, readableFile)
	switch {
	case creds != "" && seed != "":
		r.fail(v.NATSNKey, "is set, and so is %s; keep one of them", v.NATSCreds.name)
	case creds != "":
		options = append(options, nats.UserCredentials(creds))
	case seed != "":
		options = append(options, read(r, v.NATSNKey, nats.NkeyOptionFromSeed))
	}
	return options
}

// HasNATS reports whether NATS_URL is set.
func (e Env) HasNATS() bool { return e.vars.NATSURL.value.IsSet() }

// Replicas is how many copies new streams keep; 0 leaves the choice to the bus.
func (e Env) Replicas() (int, error) {
	r := &reader{}
	n := read(r, e.vars.Replicas, between(1, 5))
	return n, r.err()
}
