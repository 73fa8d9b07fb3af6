package pgtest

import (
	"net"
	"strconv"
	"time"
)

// A Relay is a network between clients and a [Server].
type Relay struct {
	Port     string
	listener net.Listener
}

// Relay listens on loopback, and delays each direction by half of roundTrip. If
// sent is not nil, it sees what a client sends before the server does.
func (s *Server) Relay(roundTrip time.Duration, sent func([]byte)) (*Relay, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := net.Dial("tcp", "127.0.0.1:"+s.Port)
			if err != nil {
				client.Close()
				continue
			}
			go carry(server, client, roundTrip/2, sent)
			go carry(client, server, roundTrip/2, nil)
		}
	}()
	return &Relay{strconv.Itoa(listener.Addr().(*net.TCPAddr).Port), listener}, nil
}

// URL is [Server.URL] by way of the relay.
func (r *Relay) URL(role, database string) string { return url(r.Port, role, database) }

// Close takes no more clients.
func (r *Relay) Close() { r.listener.Close() }

// window is how many reads can be under way in one direction.
const window = 256

func carry(to, from net.Conn, delay time.Duration, see func([]byte)) {
	type packet struct {
		data []byte
		due  time.Time
	}
	packets := make(chan packet, window)
	go func() {
		defer to.Close()
		for p := range packets {
			time.Sleep(time.Until(p.due))
			_, _ = to.Write(p.data) // the other direction sees a broken connection too
		}
	}()
	defer close(packets)
	for buffer := make([]byte, 256<<10); ; {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		if see != nil {
			see(buffer[:n])
		}
		packets <- packet{append([]byte(nil), buffer[:n]...), time.Now().Add(delay)}
	}
}
