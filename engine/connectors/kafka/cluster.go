// Package kafka reads and writes Kafka topics. The source has a split for each partition and keeps its offsets in the
// topology's checkpoints; the sinks write in Kafka transactions, which are committed when a checkpoint is.
package kafka

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

// A Cluster says where Kafka is and how to log in.
type Cluster struct {
	Brokers []string    // as host:port; the others are found through these
	TLS     *tls.Config // nil for plain text; an empty one trusts the system's authorities
	SASL    SASL        // the zero value for none
}

// SASL is a login. It prints, logs and marshals without its password.
type SASL struct {
	Mechanism Mechanism
	User      string
	Password  string `json:"-"`
}

// A Mechanism is a way to log in, by Kafka's name for it.
type Mechanism string

// The mechanisms.
const (
	Plain       Mechanism = "PLAIN"
	ScramSHA256 Mechanism = "SCRAM-SHA-256"
	ScramSHA512 Mechanism = "SCRAM-SHA-512"
)

func (s SASL) String() string { return fmt.Sprintf("%s as %q", s.Mechanism, s.User) }

// GoString keeps the password out of %#v.
func (s SASL) GoString() string { return s.String() }

// LogValue keeps the password out of logs.
func (s SASL) LogValue() slog.Value { return slog.StringValue(s.String()) }

// patience is how long one call to the cluster may take. It is short, since somebody may be waiting for a submission,
// and whoever calls later tries again.
const patience = 5 * time.Second

// connect makes a client, which dials when it is first used.
func (c Cluster) connect(more ...kgo.Opt) (*kgo.Client, error) {
	if len(c.Brokers) == 0 {
		return nil, errors.New("the Kafka cluster has no brokers; set Cluster.Brokers")
	}
	for _, broker := range c.Brokers {
		if broker == "" || strings.ContainsAny(broker, "@/, ") { // not quoted, as a URL may hold a password
			return nil, errors.New("each of the Kafka cluster's Brokers must be one host:port; a login goes in Cluster.SASL")
		}
	}
	options := []kgo.Opt{
		kgo.SeedBrokers(c.Brokers...), kgo.ClientID("egret"), kgo.DisableClientMetrics(),
		kgo.DialTimeout(patience / 2), kgo.RetryTimeout(patience / 2), kgo.MetadataMinAge(250 * time.Millisecond),
	}
	if c.TLS != nil {
		options = append(options, kgo.DialTLSConfig(c.TLS))
	}
	switch login := c.SASL; {
	case login == SASL{}:
	case login.User == "" || login.Password == "":
		return nil, errors.New("the Kafka cluster's SASL needs both a User and a Password")
	case login.Mechanism == Plain:
		options = append(options, kgo.SASL(plain.Auth{User: login.User, Pass: login.Password}.AsMechanism()))
	case login.Mechanism == ScramSHA256:
		options = append(options, kgo.SASL(scram.Auth{User: login.User, Pass: login.Password}.AsSha256Mechanism()))
	case login.Mechanism == ScramSHA512:
		options = append(options, kgo.SASL(scram.Auth{User: login.User, Pass: login.Password}.AsSha512Mechanism()))
	default:
		return nil, fmt.Errorf("the Kafka cluster's SASL Mechanism must be %s, %s or %s", Plain, ScramSHA256, ScramSHA512)
	}
	return kgo.NewClient(append(options, more...)...)
}

// explain adds the cluster, and the way out, to the error of a request.
func (c Cluster) explain(err error) error {
	at := "Kafka at " + strings.Join(c.Brokers, ", ")
	_, answered := errors.AsType[*kerr.Error](err)
	switch {
	case err == nil || errors.Is(err, context.Canceled):
		return err
	case errors.Is(err, kerr.SaslAuthenticationFailed) || errors.Is(err, kerr.UnsupportedSaslMechanism):
		return fmt.Errorf("%s refuses the login %s: %w; check Cluster.SASL", at, c.SASL, err)
	case errors.Is(err, kerr.UnknownTopicOrPartition):
		return fmt.Errorf("%s has no such topic (%w); create it, or correct its name", at, err)
	case answered:
		return fmt.Errorf("%s: %w", at, err)
	}
	return fmt.Errorf("%s cannot be reached: %w; check the cluster's Brokers, TLS and SASL", at, err)
}
