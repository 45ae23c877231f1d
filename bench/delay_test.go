//go:build linux

package bench

import (
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// delayed gives an address that passes connections on to another, with a delay each way.
func delayed(b *testing.B, target string, delay time.Duration) string {
	listener, err := new(net.ListenConfig).Listen(b.Context(), "tcp", "127.0.0.1:0")
	require.NoError(b, err)
	b.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := new(net.Dialer).DialContext(b.Context(), "tcp", target)
			if err != nil {
				_ = near.Close()
				continue
			}
			go passLate(near, far, delay)
			go passLate(far, near, delay)
		}
	}()
	return listener.Addr().String()
}

// passLate keeps reading while it waits, so that it delays a stream without narrowing it.
func passLate(from, to net.Conn, delay time.Duration) {
	type packet struct {
		data []byte
		due  time.Time
	}
	packets := make(chan packet, 1024)
	go func() {
		defer func() { _ = to.Close() }()
		for p := range packets {
			time.Sleep(time.Until(p.due))
			_, _ = to.Write(p.data) // the other direction notices a close
		}
	}()
	defer close(packets)
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		packets <- packet{append([]byte(nil), buffer[:n]...), time.Now().Add(delay)}
	}
}
