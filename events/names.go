package events

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// Limits on what an event may carry.
const (
	MaxRunLength  = 128      // characters in a run id, a user or an edition
	MaxNoteLength = 256      // characters in a note
	MaxTextLength = 1024     // characters in an id, a source or any other attribute
	MaxSize       = 64 << 10 // bytes in a whole event
)

// A Gate names one installer user's held path.
type Gate string

// A Deployment names a GoldenGate deployment.
type Deployment string

const lowerAndDigits = "abcdefghijklmnopqrstuvwxyz0123456789"

// ParseGate checks a gate's name.
func ParseGate(s string) (Gate, error) { return parseName[Gate](s) }

// ParseDeployment checks a deployment's name.
func ParseDeployment(s string) (Deployment, error) { return parseName[Deployment](s) }

// Names become subject tokens, where a dot, a star or a space has a meaning.
func parseName[Name ~string](s string) (Name, error) {
	if s == "" || len(s) > 32 || s[0] == '-' || strings.TrimLeft(s, lowerAndDigits+"-") != "" {
		return "", fmt.Errorf("%.40q is not a name: use 1 to 32 of a-z, 0-9 and -, starting with a letter or digit", s)
	}
	return Name(s), nil
}

// A RunID names one install through a gate. It is the user's text, kept exactly.
type RunID string

// ParseRunID checks a run id: 1 to [MaxRunLength] characters, none of them a control character.
func ParseRunID(s string) (RunID, error) {
	if s == "" {
		return "", errRequired
	}
	if err := checkText(s, MaxRunLength); err != nil {
		return "", err
	}
	return RunID(s), nil
}

// Key is the subject token that stands for the run: the first 16 bytes of the
// id's SHA-256, in hex.
func (r RunID) Key() string { return key(string(r)) }

// Display is the id for a sentence or a terminal: quoted, unless it is one plain word.
func (r RunID) Display() string {
	odd := func(c rune) bool {
		return !unicode.IsLetter(c) && !unicode.IsDigit(c) && !strings.ContainsRune("_-.", c)
	}
	if r == "" || strings.ContainsFunc(string(r), odd) {
		return strconv.Quote(string(r))
	}
	return string(r)
}

// CheckNote checks a note: up to [MaxNoteLength] characters, none of them a control character.
func CheckNote(s string) error { return checkText(s, MaxNoteLength) }

func key(s string) string {
	sum := sha256.Sum256([]byte(s))
	return hex.EncodeToString(sum[:16])
}

var errRequired = errors.New("must not be missing or empty")

func checkText(s string, limit int) error {
	switch n := utf8.RuneCountInString(s); {
	case n > limit:
		return fmt.Errorf("has %d characters; the limit is %d", n, limit)
	case !utf8.ValidString(s):
		return errors.New("must be UTF-8 text")
	case strings.ContainsFunc(s, unicode.IsControl):
		return errors.New("must not hold a control character, such as a tab or a line end")
	}
	return nil
}

// validText is s if it is valid, and otherwise empty.
func validText(s string, limit int) string {
	if checkText(s, limit) != nil {
		return ""
	}
	return s
}

func checkIdentity(source, id string) error {
	return cmp.Or(fieldError("id", CheckID(id)), fieldError("source", checkSource(source)))
}

// CheckID checks an event's id: up to [MaxTextLength] characters, not all blank, none of them a control character.
func CheckID(id string) error {
	if strings.TrimSpace(id) == "" {
		return errRequired
	}
	return checkText(id, MaxTextLength)
}

func checkSource(s string) error {
	if s == "" {
		return errRequired
	}
	if err := checkText(s, MaxTextLength); err != nil {
		return err
	}
	// url.Parse alone lets through spaces and much else that other SDKs refuse.
	const allowed = lowerAndDigits + "ABCDEFGHIJKLMNOPQRSTUVWXYZ-._~:/?#[]@!$&'()*+,;=%"
	_, parseErr := url.Parse(s)
	_, escapeErr := url.PathUnescape(s)
	if parseErr != nil || escapeErr != nil || strings.TrimLeft(s, allowed) != "" {
		return errors.New("must be a URI reference, such as /ems/eu; percent-encode spaces and letters beyond ASCII")
	}
	return nil
}

// checkTime refuses a time that RFC 3339 cannot write in UTC.
func checkTime(t time.Time) error {
	if year := t.UTC().Year(); year < 0 || year > 9999 {
		return errTime
	}
	return nil
}

// An SCN is a system change number of one database. It is a string in JSON,
// because many readers would round a number this large.
type SCN uint64

const maxSCN SCN = math.MaxInt64

func (s SCN) String() string { return strconv.FormatUint(uint64(s), 10) }

// MarshalText implements [encoding.TextMarshaler].
func (s SCN) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (s *SCN) UnmarshalText(text []byte) error {
	n, err := strconv.ParseUint(string(text), 10, 64)
	if err != nil || SCN(n) > maxSCN {
		return fmt.Errorf("%.40q is not an SCN: write its decimal digits", text)
	}
	*s = SCN(n)
	return nil
}
