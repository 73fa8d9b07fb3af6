//go:build linux

package soak

import (
	"io"
	"net"
	"sync"
	"testing"

	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
)

// A link is the network between the leaf node and the hubs: a loopback proxy for each.
type link struct {
	addresses []string

	mu    sync.Mutex
	down  bool
	conns map[net.Conn]struct{}
}

func newLink(t *testing.T, hubs ...string) *link {
	l := &link{conns: map[net.Conn]struct{}{}}
	t.Cleanup(func() { l.cut(true) })
	for _, hub := range hubs {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		testkit.OK(t, err)
		t.Cleanup(func() { listener.Close() })
		l.addresses = append(l.addresses, listener.Addr().String())
		go func() {
			for {
				leaf, err := listener.Accept()
				if err != nil {
					return
				}
				go l.carry(leaf, hub)
			}
		}()
	}
	return l
}

func (l *link) carry(leaf net.Conn, address string) {
	defer leaf.Close()
	hub, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer hub.Close()
	if !l.admit(leaf) {
		return
	}
	ended := make(chan struct{}, 2)
	pass := func(to, from net.Conn) {
		_, _ = io.Copy(valve{l, to}, from) // however it ends, both sides are closed
		ended <- struct{}{}
	}
	go pass(hub, leaf)
	go pass(leaf, hub)
	<-ended

	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.conns, leaf)
}

func (l *link) admit(leaf net.Conn) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.down {
		l.conns[leaf] = struct{}{}
	}
	return !l.down
}

// A valve drops what is written while its link is down.
type valve struct {
	*link
	to net.Conn
}

func (v valve) Write(p []byte) (int, error) {
	v.mu.Lock()
	down := v.down
	v.mu.Unlock()
	if down {
		return len(p), nil
	}
	return v.to.Write(p)
}

// cut takes the link down, with a reset or in silence, and reports whether it was in use.
func (l *link) cut(reset bool) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.down = true; reset {
		l.closeAll()
	}
	return len(l.conns) > 0
}

// restore ends the connections that have lost bytes, and admits new ones.
func (l *link) restore() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closeAll()
	l.down = false
}

func (l *link) closeAll() {
	for conn := range l.conns {
		conn.Close()
	}
}
