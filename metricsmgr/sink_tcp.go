package metricsmgr

import (
	"context"
	"net"
	"time"
)

const (
	maxTries     = 3
	retryPause   = 100 * time.Millisecond
	talkPatience = 10 * time.Second
)

// deliver calls talk with a new connection, until it succeeds or has had its tries. Reports are rare, and a
// connection kept between them would take a write long after its server had gone.
func deliver(ctx context.Context, address string, talk func(net.Conn) error) error {
	for tries := 1; ; tries++ {
		err := talkOnce(ctx, address, talk)
		if err == nil || tries == maxTries {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(retryPause):
		}
	}
}

func talkOnce(ctx context.Context, address string, talk func(net.Conn) error) error {
	ctx, cancel := context.WithTimeout(ctx, talkPatience)
	defer cancel()
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) })() // fails only if it is closed
	return talk(conn)
}
