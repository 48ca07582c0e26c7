package hosted

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/egret-stream/egret/engine"
	"github.com/egret-stream/egret/engine/connectors/kafka"
	"github.com/egret-stream/egret/internal/launch"
	"github.com/egret-stream/egret/internal/yamlfile"
)

// The formats of Kafka's values.
const (
	textFormat  = "text"
	bytesFormat = "bytes"
	jsonFormat  = "json"
)

// A kafkaTopic is what every use of Kafka has to say.
type kafkaTopic struct {
	Brokers brokers   `yaml:"brokers"`
	Topic   string    `yaml:"topic"`
	TLS     kafkaTLS  `yaml:"tls"`
	SASL    kafkaSASL `yaml:"sasl"`
}

type brokers []string

// UnmarshalValue also takes one text with commas, as Kafka's own tools do, and as a substitution can give.
func (b *brokers) UnmarshalValue(v yamlfile.Value) {
	if v.Kind() == yamlfile.Scalar {
		*b = strings.Fields(strings.ReplaceAll(v.Text(), ",", " "))
	} else {
		v.Decode((*[]string)(b))
	}
}

type kafkaTLS struct {
	on    bool
	files struct {
		CA   string `yaml:"ca"`
		Cert string `yaml:"cert"`
		Key  string `yaml:"key"`
	}
}

// UnmarshalValue takes a boolean, or the files.
func (t *kafkaTLS) UnmarshalValue(v yamlfile.Value) {
	if t.on = v.Kind() == yamlfile.Map; t.on {
		v.Decode(&t.files)
	} else {
		v.Decode(&t.on)
	}
}

type kafkaSASL struct {
	Mechanism   string         `yaml:"mechanism"`
	User        string         `yaml:"user"`
	PasswordEnv string         `yaml:"passwordEnv"`
	Password    yamlfile.Value `yaml:"password"`
}

func (k *kafkaTopic) check(p parameters) {
	p.require("brokers", strings.Join(k.Brokers, ""), "a list of HOST:PORT")
	p.require("topic", k.Topic, "the name of a Kafka topic")
	if slices.ContainsFunc(k.Brokers, func(b string) bool { return strings.ContainsAny(b, "@/, ") }) {
		p.errorf("brokers", "each broker must be one HOST:PORT; a login goes under sasl") // unquoted, as it may hold one
	}
	if files := k.TLS.files; (files.Cert == "") != (files.Key == "") {
		p.errorf("tls", "a client's certificate needs both cert and key")
	}
	if !p.has("sasl") {
		return
	}
	oneOf(p.file, p.at("sasl.mechanism"), "mechanism", &k.SASL.Mechanism,
		string(kafka.Plain), string(kafka.ScramSHA256), string(kafka.ScramSHA512))
	p.require("sasl.user", k.SASL.User, "the name to log in with")
	if p.has("sasl.password") {
		p.errorf("sasl.password", `a password here would be stored with the topology; write "passwordEnv: NAME", `+
			"and submit with --secret NAME")
	} else if !variableName.MatchString(k.SASL.PasswordEnv) {
		p.errorf("sasl.passwordEnv", "passwordEnv must be the name of the environment variable that holds the password, "+
			"such as KAFKA_PASSWORD")
	} else {
		p.passwords = append(p.passwords, password{k.SASL.PasswordEnv, p.at("sasl.passwordEnv")})
	}
}

// cluster reads the password and the certificates, which only the containers need to have.
func (k *kafkaTopic) cluster() (c kafka.Cluster, err error) {
	if c.Brokers = k.Brokers; os.Getenv(launch.EnvDescribe) != "" {
		return c, nil
	}
	if name := k.SASL.PasswordEnv; name != "" {
		c.SASL = kafka.SASL{Mechanism: kafka.Mechanism(k.SASL.Mechanism), User: k.SASL.User, Password: os.Getenv(name)}
		if c.SASL.Password == "" {
			return c, fmt.Errorf("%s holds no password; set that variable, and submit with --secret %[1]s", name)
		}
	}
	if k.TLS.on {
		c.TLS, err = k.TLS.config()
	}
	return c, err
}

func (t kafkaTLS) config() (*tls.Config, error) {
	config := new(tls.Config)
	if t.files.CA != "" {
		pem, err := os.ReadFile(t.files.CA)
		if err != nil {
			return nil, fmt.Errorf("tls.ca: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("tls.ca: %s holds no certificate in PEM", t.files.CA)
		}
	}
	if t.files.Cert != "" {
		pair, err := tls.LoadX509KeyPair(t.files.Cert, t.files.Key)
		if err != nil {
			return nil, fmt.Errorf("tls.cert and tls.key: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

type kafkaSource struct {
	At           kafkaTopic `yaml:",inline"`
	Format       string     `yaml:"format"`
	Fields       []string   `yaml:"fields"`
	Start        string     `yaml:"start"`
	StartAtGroup string     `yaml:"startAtGroup"`
	CommitTo     string     `yaml:"commitTo"`
	Bounded      bool       `yaml:"bounded"`

	options []kafka.SourceOption
}

func (s *kafkaSource) check(p parameters) {
	s.At.check(p)
	if known := p.format(&s.Format, textFormat, bytesFormat, jsonFormat); s.Format == jsonFormat {
		checkFields(p.file, p.at("fields"), p.owner, s.Fields)
	} else if known {
		p.refuse("its format is "+s.Format, "fields")
	}
	switch at, err := time.Parse(time.RFC3339, s.Start); {
	case s.StartAtGroup != "":
		p.refuse("it starts at a group's offsets", "start")
		s.options = append(s.options, kafka.StartAtGroup(s.StartAtGroup))
	case s.Start == "", strings.EqualFold(s.Start, "earliest"):
	case strings.EqualFold(s.Start, "latest"):
		s.options = append(s.options, kafka.StartAtLatest())
	case err == nil:
		s.options = append(s.options, kafka.StartAtTime(at))
	default:
		p.errorf("start", "%s cannot start at %q; write earliest, latest, or a time such as 2030-01-31T09:00:00Z", p.owner, s.Start)
	}
	if s.CommitTo != "" {
		s.options = append(s.options, kafka.CommitTo(s.CommitTo))
	}
	if s.Bounded {
		s.options = append(s.options, kafka.Bounded())
	}
}

func (s *kafkaSource) add(t *engine.Topology, id string, options []engine.Option) (rows, error) {
	cluster, err := s.At.cluster()
	if err != nil {
		return nil, err
	}
	fields := s.Fields
	if s.Format != jsonFormat {
		fields = []string{"key", "value", "partition", "offset", "time"}
	}
	return addRows(t, id, options, kafka.Source(cluster, s.At.Topic, s.options...), fields, s.row), nil
}

func (s *kafkaSource) row(r kafka.Record) (row engine.Row, err error) {
	var o object
	if s.Format != jsonFormat {
		row, err = engine.NewRow(s.value(r.Key), s.value(r.Value), int64(r.Partition), r.Offset, r.Time)
	} else if err = json.Unmarshal(r.Value, &o); err == nil {
		row, err = o.row(s.Fields)
	}
	if err != nil {
		shown, _ := r.MarshalJSON() // a record always has its JSON
		err = engine.BadRecord(string(shown), fmt.Errorf("offset %d of partition %d of %s: %w", r.Offset, r.Partition, r.Topic, err))
	}
	return row, err
}

func (s *kafkaSource) value(data []byte) any {
	switch {
	case data == nil:
		return nil
	case s.Format == textFormat:
		return string(data)
	}
	return data
}

// A kafkaWriter is what the sinks of rows and of dead letters share.
type kafkaWriter struct {
	At                 kafkaTopic     `yaml:",inline"`
	AtLeastOnce        bool           `yaml:"atLeastOnce"`
	TransactionTimeout *time.Duration `yaml:"transactionTimeout"`
	MaxBytes           *int           `yaml:"maxBytes,bytes"`

	options []kafka.SinkOption
}

func (w *kafkaWriter) check(p parameters) {
	w.At.check(p)
	if w.AtLeastOnce {
		p.refuse("it writes without transactions", "transactionTimeout")
		w.options = append(w.options, kafka.AtLeastOnce())
	}
	if w.TransactionTimeout != nil {
		w.options = append(w.options, kafka.TransactionTimeout(*w.TransactionTimeout))
	}
	if w.MaxBytes != nil {
		w.options = append(w.options, kafka.MaxBytes(*w.MaxBytes))
	}
}

type kafkaSink struct {
	Writer kafkaWriter `yaml:",inline"`
	Format string      `yaml:"format"`
	Key    string      `yaml:"key"`
	Value  string      `yaml:"value"`
}

func (s *kafkaSink) check(p parameters) {
	s.Writer.check(p)
	if p.format(&s.Format, jsonFormat, textFormat) && s.Format == jsonFormat {
		p.refuse("its format is json, which has every field", "value")
	}
}

func (s *kafkaSink) open(fields []string) (engine.Sink[engine.Row], error) {
	for _, name := range []string{s.Key, s.Value} {
		if name != "" && !slices.Contains(fields, name) {
			return nil, fmt.Errorf("its input has no field %q%s", name, yamlfile.Suggest(name, fields))
		}
	}
	if s.Format == textFormat && s.Value == "" && len(fields) != 1 {
		return nil, fmt.Errorf("its input has the fields %q; name the one to write with the parameter value", fields)
	}
	cluster, err := s.Writer.At.cluster()
	if err != nil {
		return nil, err
	}
	key, value, appendObject := slices.Index(fields, s.Key), max(slices.Index(fields, s.Value), 0), objectsOf(fields)
	return kafka.Sink(cluster, s.Writer.At.Topic, func(r engine.Row) (m kafka.Message, _ error) {
		if key >= 0 {
			m.Key = bytesOf(r.Values()[key])
		}
		if s.Format == jsonFormat {
			m.Value = appendObject(nil, r)
		} else {
			m.Value = bytesOf(r.Values()[value])
		}
		return m, nil
	}, s.Writer.options...), nil
}

// bytesOf keeps null, which as a value is a tombstone, apart from the empty string.
func bytesOf(value any) []byte {
	switch v := value.(type) {
	case nil:
		return nil
	case []byte:
		return append([]byte{}, v...)
	}
	return appendText([]byte{}, value)
}

type kafkaLetters struct {
	Writer kafkaWriter `yaml:",inline"`
}

func (s *kafkaLetters) check(p parameters) { s.Writer.check(p) }

func (s *kafkaLetters) open() (engine.Sink[engine.DeadLetter], error) {
	cluster, err := s.Writer.At.cluster()
	return kafka.DeadLetters(cluster, s.Writer.At.Topic, s.Writer.options...), err
}
