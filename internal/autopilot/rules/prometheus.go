package rules

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"time"

	"github.com/prometheus/client_golang/api"
	v1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"github.com/egret-stream/egret/internal/autopilot/policyfile"
	"github.com/egret-stream/egret/metricsmgr"
)

const (
	maxReplyBytes = 4 << 20
	maxCABytes    = 4 << 20
)

// prometheus is the Querier of a rule with a source. Its errors leave out the URL, which may hold a secret.
type prometheus struct {
	source policyfile.Source

	transport *http.Transport // nil while disconnected
	api       v1.API
}

// Query leaves the time to the server, whose clock is the one that its samples have.
func (p *prometheus) Query(ctx context.Context, query string, _ time.Time) ([]metricsmgr.Sample, error) {
	if p.transport == nil {
		if err := p.connect(); err != nil {
			return nil, err
		}
	}
	result, _, _, err := p.api.Query(ctx, query, time.Time{})
	if err != nil {
		p.disconnect() // so that a renewed ca_file is read
		return nil, explain(err)
	}
	switch result := result.(type) {
	case *model.Scalar:
		return []metricsmgr.Sample{{Value: float64(result.Value)}}, nil
	case model.Vector:
		samples := make([]metricsmgr.Sample, 0, len(result))
		for _, s := range result {
			if s == nil {
				return nil, errors.New("the reply has a null for a series; check that url is that of a Prometheus")
			}
			labels := make(map[string]string, len(s.Metric))
			for name, value := range s.Metric {
				labels[string(name)] = string(value)
			}
			delete(labels, model.MetricNameLabel)
			samples = append(samples, metricsmgr.Sample{Labels: labels, Value: float64(s.Value)})
		}
		return samples, nil
	}
	return nil, errors.New("the reply is neither a vector nor a scalar; check that url is that of a Prometheus")
}

func (p *prometheus) connect() error {
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSHandshakeTimeout: 10 * time.Second}
	if p.source.CAFile != "" {
		roots, err := readRoots(p.source.CAFile)
		if err != nil {
			return fmt.Errorf("ca_file: %w; it must be a PEM file on the master's machine", err)
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	}
	client, err := api.NewClient(api.Config{Address: p.source.URL, RoundTripper: p})
	if err != nil {
		return explain(err)
	}
	p.transport, p.api = transport, v1.NewAPI(client)
	return nil
}

func (p *prometheus) disconnect() {
	if p.transport != nil {
		p.transport.CloseIdleConnections()
		p.transport = nil
	}
}

// RoundTrip adds the source's headers, keeps a redirect from taking them elsewhere, and bounds the reply.
func (p *prometheus) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	for name, value := range p.source.Headers {
		request.Header.Set(name, value)
	}
	if host := request.Header.Get("Host"); host != "" {
		request.Host = host
	}
	response, err := p.transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if code := response.StatusCode; code/100 == 3 {
		response.Body.Close()
		return nil, fmt.Errorf("the source redirects (%d), which is not followed; set url to where it leads", code)
	}
	response.Body = http.MaxBytesReader(nil, response.Body, maxReplyBytes)
	return response, nil
}

func readRoots(path string) (*x509.CertPool, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	pem, err := io.ReadAll(io.LimitReader(file, maxCABytes))
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("%s has no certificate", path)
	}
	return roots, nil
}

func explain(err error) error {
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	if errors.As(err, new(*http.MaxBytesError)) {
		return errors.New("the reply is larger than 4 MiB; aggregate the query, as with max() or sum()")
	}
	if errors.As(err, new(x509.UnknownAuthorityError)) {
		return fmt.Errorf("%w; set ca_file to that authority's certificate", err)
	}
	switch reply, ok := errors.AsType[*v1.Error](err); {
	case ok && reply.Type == v1.ErrClient:
		return fmt.Errorf("the source refuses the query (%s); check url and headers", reply.Msg)
	case ok && reply.Type == v1.ErrBadResponse:
		return errors.New("the reply is not one of Prometheus's; check url")
	}
	return err
}
