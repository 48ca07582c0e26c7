package storage

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/minio/minio-go/v7/pkg/credentials"
	"gopkg.in/ini.v1"
)

// AddressFromEnv writes into an S3 address the endpoint and region that it leaves to AWS's usual variables and
// files, so that it means the same in a container. Any other address stays as it is.
func AddressFromEnv(address string) (string, error) {
	if !isS3(address) {
		return address, nil
	}
	l, err := parseS3(address)
	if err != nil {
		return "", err
	}
	if from, value := setting("endpoint_url", "AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"); l.endpoint == "" && value != "" {
		if err := l.setEndpoint(value); err != nil {
			return "", fmt.Errorf("%s: %w", from, err)
		}
	}
	if from, value := setting("region", "AWS_REGION", "AWS_DEFAULT_REGION"); l.region == "" && value != "" {
		if err := l.setRegion(value); err != nil {
			return "", fmt.Errorf("%s: %w", from, err)
		}
	}
	return l.String(), nil
}

// CredentialsFromEnv finds the credentials for the storage at an address, where AWS's own tools would: in its
// variables, then in its files, and failing both in the machine's role. A folder needs none.
func CredentialsFromEnv(address string) (Credentials, error) {
	if !isS3(address) {
		return Credentials{}, nil
	}
	c, err := findKeys()
	if err != nil {
		return Credentials{}, err
	}
	c.InstanceRole = c.AccessKey == "" && !metadataDisabled()
	if from, file := setting("ca_bundle", "AWS_CA_BUNDLE"); file != "" {
		pem, err := os.ReadFile(file)
		if err != nil {
			return Credentials{}, fmt.Errorf("%s must name a PEM file: %w", from, err)
		}
		c.CA = string(pem)
	}
	return c, nil
}

func findKeys() (Credentials, error) {
	c := Credentials{
		AccessKey: variable("AWS_ACCESS_KEY_ID"), SecretKey: variable("AWS_SECRET_ACCESS_KEY"),
		SessionToken: variable("AWS_SESSION_TOKEN"),
	}
	if (c.AccessKey == "") != (c.SecretKey == "") {
		return Credentials{}, errors.New("set both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or neither")
	}
	if c.AccessKey != "" {
		return c, nil
	}
	if from, _ := setting("role_arn"); from != "" {
		return Credentials{}, fmt.Errorf("%s: Egret does not assume roles; "+
			`run eval "$(aws configure export-credentials --format env)" first`, from)
	}
	keys, err := new(credentials.FileAWSCredentials).RetrieveWithCredContext(nil)
	switch {
	case err == nil:
		return Credentials{AccessKey: keys.AccessKeyID, SecretKey: keys.SecretAccessKey, SessionToken: keys.SessionToken}, nil
	case ini.IsErrDelimiterNotFound(err), ini.IsErrEmptyKeyName(err): // these quote the line, which may be a key
		return Credentials{}, errors.New("AWS's credentials or config file has a line that is not name = value")
	case variable("AWS_PROFILE") == "" && noDefaultProfile(err):
		return Credentials{}, nil
	}
	return Credentials{}, fmt.Errorf("the AWS profile %q: %w", profileName(), err)
}

// noDefaultProfile tells an absence from a fault. The library has no error value for a missing section.
func noDefaultProfile(err error) bool {
	_, noHome := os.UserHomeDir()
	return noHome != nil || errors.Is(err, fs.ErrNotExist) || strings.Contains(err.Error(), `section "default" does not exist`)
}

// setting gives the first of the variables that is set, or else a key of the profile, and says which that was.
func setting(key string, variables ...string) (from, value string) {
	for _, name := range variables {
		if value := variable(name); value != "" {
			return name, value
		}
	}
	home, _ := os.UserHomeDir() // without one there is no file
	file := cmp.Or(variable("AWS_CONFIG_FILE"), filepath.Join(home, ".aws", "config"))
	config, err := ini.LoadSources(ini.LoadOptions{AllowNestedValues: true}, file)
	if err != nil {
		return "", "" // findKeys reports a damaged file, if it matters
	}
	for _, section := range []string{"profile " + profileName(), profileName()} {
		if value := config.Section(section).Key(key).String(); value != "" {
			return key + " in " + file, value
		}
	}
	return "", ""
}

func profileName() string { return cmp.Or(variable("AWS_PROFILE"), "default") }

func metadataDisabled() bool { return strings.EqualFold(variable("AWS_EC2_METADATA_DISABLED"), "true") }

// variable forgives the line end that a CI system's secret often has.
func variable(name string) string { return strings.TrimSpace(os.Getenv(name)) }
