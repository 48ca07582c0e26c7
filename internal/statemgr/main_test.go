package statemgr

import (
	"bytes"
	"errors"
	"os"
	"testing"
	"time"

	"go.uber.org/goleak"
)

const (
	// patience bounds a wait for what should come at once.
	patience = 30 * time.Second
	// longSession is for tests in which nothing may come about through a time-out.
	longSession = "?session=1m"
)

func TestMain(m *testing.M) {
	if role := os.Getenv(roleVariable); role != "" {
		playRole(role, os.Args[1])
	}
	goleak.VerifyTestMain(m)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func closeLater(t *testing.T, m Manager) Manager {
	t.Cleanup(func() { must(t, m.Close()) })
	return m
}

func open(t *testing.T, address string) Manager {
	t.Helper()
	m, err := Open(address, Credentials{})
	must(t, err)
	return closeLater(t, m)
}

func create(t *testing.T, m Manager, path, data string) Version {
	t.Helper()
	version, err := m.Create(t.Context(), path, []byte(data))
	must(t, err)
	return version
}

type outcome struct {
	lease Lease
	err   error
}

// campaign runs a campaign in the background, until the test ends.
func campaign(t *testing.T, m Manager, path, data string) <-chan outcome {
	result := make(chan outcome, 1)
	go func() {
		lease, err := m.Campaign(t.Context(), path, []byte(data))
		result <- outcome{lease, err}
	}()
	return result
}

func lead(t *testing.T, m Manager, path, data string) Lease {
	t.Helper()
	won := receive(t, campaign(t, m, path, data))
	must(t, won.err)
	return won.lease
}

func isLost(lease Lease) bool {
	select {
	case <-lease.Lost():
		return true
	default:
		return false
	}
}

func receive[T any](t *testing.T, c <-chan T) T {
	t.Helper()
	select {
	case value := <-c:
		return value
	case <-time.After(patience):
		t.Fatalf("nothing came in %v", patience)
		panic("unreachable")
	}
}

func wantNext(t *testing.T, values <-chan []byte, want []byte) {
	t.Helper()
	if got := receive(t, values); !bytes.Equal(got, want) || (got == nil) != (want == nil) {
		t.Fatalf("the watch sent %#v, want %#v", got, want)
	}
}

func wantEnd(t *testing.T, values <-chan []byte) {
	t.Helper()
	select {
	case value, ok := <-values:
		if ok {
			t.Errorf("the watch sent %q, want its end", value)
		}
	case <-time.After(patience):
		t.Error("the watch did not end")
	}
}

func wantError(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("got error %v, want %v", got, want)
	}
}

func wantData(t *testing.T, m Manager, path, want string) Version {
	t.Helper()
	data, version, err := m.Get(t.Context(), path)
	if err != nil || string(data) != want {
		t.Errorf("Get(%.40q) = %.40q, %v; want %.40q", path, data, err, want)
	}
	clear(data) // the caller's to change
	return version
}

func wantMissing(t *testing.T, m Manager, path string) {
	t.Helper()
	_, _, err := m.Get(t.Context(), path)
	wantError(t, err, ErrNotFound)
}
