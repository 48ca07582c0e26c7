// Package fetch owns how a container gets a program that is in S3: a shell script downloads it, checks it and
// replaces itself with it.
//
// Nomad's own artifacts do not serve. Their keys stand in the job, except from Nomad 1.11; a presigned URL lasts a
// week at most; they cannot be given a certificate authority; and they arrive without the bit that lets Docker run them.
package fetch

import (
	_ "embed"
	"fmt"
	"maps"
	"net/url"
	"strings"

	"github.com/egret-stream/egret/scheduler"
)

//go:embed fetch.sh
var script string

// The scheduler sets these for the script.
const (
	EnvDir  = "EGRET_FETCH_DIR"  // a folder of the container's own, which outlasts restarts
	EnvCopy = "EGRET_FETCH_COPY" // a file that the scheduler has downloaded, if the download has no keys
)

// envCurl is the one secret that Wrap adds: curl's configuration.
const envCurl = "EGRET_FETCH_CURL"

// Wrap returns a job that runs the script, if job has a Download.
func Wrap(job scheduler.Job) scheduler.Job {
	d := job.Download
	if d == nil {
		return job
	}
	job.Command, job.Args = "/bin/sh", append([]string{"-c", script, "program"}, job.Args...)
	job.Env = with(job.Env, map[string]string{
		"EGRET_FETCH_URL": URL(d.Endpoint, d.Bucket, d.Key), "EGRET_FETCH_SHA256": d.SHA256, "EGRET_FETCH_CA": d.CA,
	})
	if d.AccessKey != "" {
		job.Secrets = with(job.Secrets, map[string]string{envCurl: curlConfig(d)})
	}
	return job
}

// Unwrap takes from a job's secrets what Wrap has added.
func Unwrap(secrets map[string]string) map[string]string {
	delete(secrets, envCurl)
	return secrets
}

// URL gives an object's address, escaped as S3 does when it checks a signature.
func URL(endpoint, bucket, key string) string {
	escaped := strings.NewReplacer("+", "%20", "%2F", "/").Replace(url.QueryEscape(bucket + "/" + key))
	return strings.TrimSuffix(endpoint, "/") + "/" + escaped
}

func curlConfig(d *scheduler.Download) string {
	var config strings.Builder
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`)
	option := func(name, value string) { fmt.Fprintf(&config, "%s = \"%s\"\n", name, quote.Replace(value)) }
	option("aws-sigv4", "aws:amz:"+d.Region+":s3")
	option("user", d.AccessKey+":"+d.SecretKey)
	// The hash of an empty body. S3 wants this header, and curl adds it only from version 8.
	option("header", "x-amz-content-sha256: e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855")
	if d.SessionToken != "" {
		option("header", "x-amz-security-token: "+d.SessionToken)
	}
	return config.String()
}

func with(base, added map[string]string) map[string]string {
	all := make(map[string]string)
	maps.Copy(all, base)
	maps.Copy(all, added)
	return all
}
