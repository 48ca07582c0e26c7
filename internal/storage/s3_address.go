package storage

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"regexp"
	"strings"

	"github.com/minio/minio-go/v7/pkg/s3utils"
)

const defaultRegion = "us-east-1"

// The values of an address's option "containers", which says what containers prove themselves with.
const (
	withKeys          = "keys" // the submitter's
	withTemporaryKeys = "temporary-keys"
	withRole          = "role" // their node's
)

var validRegion = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

// A location is a parsed s3:// address. Options that the address lacks are empty.
type location struct {
	bucket, prefix               string
	endpoint, region, containers string
}

func isS3(address string) bool { return strings.HasPrefix(address, "s3://") }

func parseS3(address string) (location, error) {
	if strings.Contains(address, "@") {
		return location{}, errors.New("the storage's address holds a login, which would be copied into every job; " +
			"remove it, and set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY (in a path, write @ as %40)")
	}
	var l location
	if err := l.parse(address); err != nil {
		withoutOptions, _, _ := strings.Cut(address, "?") // an unknown one may be a key
		return location{}, fmt.Errorf("storage %q: %w", withoutOptions, err)
	}
	return l, nil
}

func (l *location) parse(address string) error {
	u, err := url.Parse(address)
	if err != nil || u.Fragment != "" {
		return errors.New("write it as s3://bucket/prefix")
	}
	l.bucket, l.prefix = u.Host, strings.Trim(u.Path, "/")
	if err := s3utils.CheckValidBucketName(l.bucket); err != nil || u.Port() != "" {
		return fmt.Errorf("%q is no bucket's name; write it as s3://bucket/prefix?endpoint=https://host:port", l.bucket)
	}
	if l.prefix != "" && (!fs.ValidPath(l.prefix) || l.prefix == ".") {
		return errors.New(`the prefix has an empty, "." or ".." element`)
	}
	options, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return errors.New("write its options as ?endpoint=https://host:port&region=eu-west-1")
	}
	for name, values := range options {
		value := values[len(values)-1]
		switch name {
		case "endpoint":
			err = l.setEndpoint(value)
		case "region":
			err = l.setRegion(value)
		case "containers":
			if l.containers = value; value != withKeys && value != withTemporaryKeys && value != withRole {
				err = fmt.Errorf("containers is %q; make it %s, %s or %s", value, withKeys, withTemporaryKeys, withRole)
			}
		default:
			err = fmt.Errorf("unknown option %q; the options are endpoint, region and containers", name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *location) setEndpoint(endpoint string) error {
	if strings.Contains(endpoint, "@") {
		return errors.New("the endpoint holds a login; remove it")
	}
	u, err := url.Parse(endpoint)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" ||
		strings.Trim(u.Path, "/")+u.RawQuery+u.Fragment != "" {
		return fmt.Errorf("the endpoint is %q; write it as https://host:port, without a path", endpoint)
	}
	l.endpoint = u.Scheme + "://" + u.Host
	return nil
}

func (l *location) setRegion(region string) error {
	if !validRegion.MatchString(region) {
		return fmt.Errorf("%q is not a region; name one, such as eu-west-1", region)
	}
	l.region = region
	return nil
}

// withDefaults sends to AWS what names no other server.
func (l location) withDefaults() location {
	l.region = cmp.Or(l.region, defaultRegion)
	amazon := "https://s3." + l.region + ".amazonaws.com"
	if strings.HasPrefix(l.region, "cn-") {
		amazon += ".cn"
	}
	l.endpoint = cmp.Or(l.endpoint, amazon)
	return l
}

func (l location) String() string {
	options := url.Values{}
	for name, value := range map[string]string{"endpoint": l.endpoint, "region": l.region, "containers": l.containers} {
		if value != "" {
			options.Set(name, value)
		}
	}
	query := strings.NewReplacer("%3A", ":", "%2F", "/").Replace(options.Encode())
	return strings.TrimSuffix(l.url(l.prefix)+"?"+query, "?")
}

func (l location) url(key string) string {
	return strings.ReplaceAll((&url.URL{Scheme: "s3", Host: l.bucket, Path: key}).String(), "@", "%40")
}
