package storage

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// environment leaves AWS nothing but the given variables, and the given files in ~/.aws.
func environment(t *testing.T, settings map[string]string) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Chdir(home)
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "AWS_") && name != "AWS_EC2_METADATA_DISABLED" {
			t.Setenv(name, "")
		}
	}
	must(t, os.Mkdir(".aws", 0o700))
	for name, value := range settings {
		if strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, value)
		} else {
			must(t, os.WriteFile(filepath.Join(".aws", name), []byte(value), 0o600))
		}
	}
}

const profiles = "\ufeff# mine\r\n[default]\r\naws_access_key_id=a\r\naws_secret_access_key = b\r\n\r\n" +
	"[ci]\r\naws_access_key_id = c\r\naws_secret_access_key = d\r\naws_session_token = e=="

func TestCredentialsComeFromWhereAWSToolsLook(t *testing.T) {
	type settings = map[string]string
	for name, c := range map[string]struct {
		settings
		want  Credentials
		fault string
	}{
		"nothing":         {},
		"default profile": {settings: settings{"credentials": profiles}, want: Credentials{AccessKey: "a", SecretKey: "b"}},
		"named profile": {
			settings: settings{"other": profiles, "AWS_SHARED_CREDENTIALS_FILE": ".aws/other", "AWS_PROFILE": "ci"},
			want:     Credentials{AccessKey: "c", SecretKey: "d", SessionToken: "e=="},
		},
		"variables first": {
			settings: settings{"credentials": profiles, "AWS_ACCESS_KEY_ID": "x", "AWS_SECRET_ACCESS_KEY": "y\n", "AWS_SESSION_TOKEN": "z"},
			want:     Credentials{AccessKey: "x", SecretKey: "y", SessionToken: "z"},
		},
		"other profiles only": {settings: settings{"config": "[profile ci]\nregion = eu-west-1"}},
		"bundle":              {settings: settings{"ca": "PEM", "AWS_CA_BUNDLE": ".aws/ca"}, want: Credentials{CA: "PEM"}},
		"missing bundle":      {settings: settings{"AWS_CA_BUNDLE": "ca"}, fault: "AWS_CA_BUNDLE must name a PEM file"},
		"half a pair":         {settings: settings{"AWS_ACCESS_KEY_ID": "x"}, fault: "set both"},
		"missing profile":     {settings: settings{"credentials": profiles, "AWS_PROFILE": "cd"}, fault: `the AWS profile "cd"`},
		"stray key":           {settings: settings{"credentials": "[default]\nhunter2\n"}, fault: "has a line that is not name = value"},
		"role to assume":      {settings: settings{"config": "[default]\nrole_arn = arn:x"}, fault: "does not assume roles"},
	} {
		t.Run(name, func(t *testing.T) {
			environment(t, c.settings)
			got, err := CredentialsFromEnv("s3://bucket/x")
			if c.fault != "" {
				wantText(t, err, c.fault)
			} else if err != nil || got != c.want {
				t.Errorf("got %q, %q, %q and %q; error %v", got.AccessKey, got.SecretKey, got.SessionToken, got.CA, err)
			}
			if got, err := CredentialsFromEnv("file:///srv"); err != nil || got != (Credentials{}) {
				t.Errorf("a folder got credentials; error %v", err)
			}
		})
	}
}

func TestAddressTakesFromTheEnvironmentOnlyWhatItLacks(t *testing.T) {
	environment(t, map[string]string{
		"config":           "[profile ci]\ns3 =\n  max_concurrent_requests = 20\nregion = eu-west-1",
		"AWS_PROFILE":      "ci",
		"AWS_ENDPOINT_URL": "http://127.0.0.1:1/",
	})
	for address, want := range map[string]string{
		"s3://bucket":                       "s3://bucket?endpoint=http://127.0.0.1:1&region=eu-west-1",
		"s3://bucket/a%20%40b/?region=mine": "s3://bucket/a%20%40b?endpoint=http://127.0.0.1:1&region=mine",
		"file:///srv":                       "file:///srv",
	} {
		if got, err := AddressFromEnv(address); err != nil || got != want {
			t.Errorf("%s gives %s, %v", address, got, err)
		}
	}
	t.Setenv("AWS_ENDPOINT_URL_S3", "127.0.0.1:1")
	_, err := AddressFromEnv("s3://bucket")
	wantText(t, err, `AWS_ENDPOINT_URL_S3: the endpoint is "127.0.0.1:1"`)
}

func TestTemporaryKeysReachContainersOnlyIfAllowed(t *testing.T) {
	lasting := Credentials{AccessKey: "a", SecretKey: "b", CA: "PEM"}
	temporary := Credentials{AccessKey: "a", SecretKey: "b", SessionToken: "c", CA: "PEM"}
	_, err := temporary.ForContainers("s3://bucket")
	wantText(t, err, "the keys for S3 are temporary")
	for option, pair := range map[string][2]Credentials{
		withKeys:          {lasting, lasting},
		withTemporaryKeys: {temporary, temporary},
		withRole:          {temporary, {InstanceRole: true, CA: "PEM"}},
	} {
		if got, err := pair[0].ForContainers("s3://bucket?containers=" + option); err != nil || got != pair[1] {
			t.Errorf("%s gives other credentials; error %v", option, err)
		}
	}
}

func TestInstanceRoleIsTheLastResortAndCanBeTurnedOff(t *testing.T) {
	var asked atomic.Int32
	standIn := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked.Add(1)
		switch r.URL.Path {
		case "/latest/api/token":
			fmt.Fprint(w, "pass")
		case "/latest/meta-data/iam/security-credentials/":
			fmt.Fprint(w, "worker")
		case "/latest/meta-data/iam/security-credentials/worker":
			fmt.Fprintf(w, `{"Code": "Success", "AccessKeyId": "ofRole", "SecretAccessKey": "s", "Token": "session", "Expiration": %q}`,
				time.Now().Add(time.Hour).Format(time.RFC3339))
		}
	}))
	defer standIn.Close()
	var signer atomic.Value
	bucket := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, credential, _ := strings.Cut(r.Header.Get("Authorization"), "Credential=")
		key, _, _ := strings.Cut(credential, "/")
		signer.Store(key + " " + r.Header.Get("X-Amz-Security-Token"))
	}))
	defer bucket.Close()
	address := "s3://bucket?endpoint=" + bucket.URL
	write := func() error {
		c, err := CredentialsFromEnv(address)
		must(t, err)
		return openS3(t, address, c).Put(t.Context(), "a", nil)
	}

	environment(t, map[string]string{"AWS_EC2_METADATA_SERVICE_ENDPOINT": standIn.URL})
	wantText(t, write(), "there are no credentials")
	wantText(t, openS3(t, address, Credentials{InstanceRole: true}).Put(t.Context(), "a", nil), "there are no credentials")

	t.Setenv("AWS_EC2_METADATA_DISABLED", "false")
	must(t, os.WriteFile(".aws/credentials", []byte(profiles), 0o600))
	if must(t, write()); signer.Load() != "a " || asked.Load() != 0 {
		t.Errorf("signed by %q, after %d questions for a role", signer.Load(), asked.Load())
	}
	must(t, os.Remove(".aws/credentials"))
	if must(t, write()); signer.Load() != "ofRole session" {
		t.Errorf("signed by %q", signer.Load())
	}
}
