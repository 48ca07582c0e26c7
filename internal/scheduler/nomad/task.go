package nomad

import (
	"strings"

	"github.com/hashicorp/nomad/api"

	"github.com/egret-stream/egret/internal/scheduler/fetch"
	"github.com/egret-stream/egret/scheduler"
)

// The drivers that can run a job. Only raw_exec shares the node's folders with it.
const (
	DriverRawExec = "raw_exec"
	DriverExec    = "exec"
	DriverDocker  = "docker"
)

// defaultImage has a shell, curl and the public certificate authorities, for amd64 and arm64.
const defaultImage = "buildpack-deps:bookworm-curl"

// newTask returns the task that each container runs. A job with a Download has been through [fetch.Wrap].
func (s *Scheduler) newTask(job scheduler.Job) *api.Task {
	words, env := literalProgram(job)
	env[scheduler.EnvContainer] = "${NOMAD_GROUP_NAME}"
	env[scheduler.EnvNode] = nodeName
	env[scheduler.EnvPeerAddr] = "${NOMAD_ADDR_peer}"
	env[scheduler.EnvHTTPAddr] = "${NOMAD_ADDR_http}"
	task := &api.Task{
		Name:        taskName,
		Driver:      s.config.Driver,
		Config:      map[string]any{"command": words[0], "args": words[1:]},
		Env:         env,
		KillSignal:  "SIGTERM",
		KillTimeout: new(killTimeout),
		LogConfig:   &api.LogConfig{MaxFiles: new(4), MaxFileSizeMB: new(2)},
	}
	if s.config.Driver == DriverDocker {
		// On the host's network, the address that a container listens on is the one that its peers dial.
		task.Config = map[string]any{"image": literalConfig(s.config.Image), "entrypoint": words, "network_mode": "host"}
	}
	if d := job.Download; d != nil {
		env[fetch.EnvDir] = "${NOMAD_TASK_DIR}"
		if d.AccessKey == "" {
			env[fetch.EnvCopy], task.Artifacts = "${NOMAD_TASK_DIR}/artifact", []*api.TaskArtifact{artifact(d)}
		}
	}
	return task
}

// artifact has Nomad download a program with the node's own identity.
func artifact(d *scheduler.Download) *api.TaskArtifact {
	endpoint := d.Endpoint
	if strings.HasSuffix(endpoint, ".amazonaws.com") {
		endpoint = "https://s3-" + d.Region + ".amazonaws.com" // the form from which every Nomad reads the region
	}
	return &api.TaskArtifact{
		GetterSource:  new("s3::" + fetch.URL(endpoint, d.Bucket, d.Key)),
		GetterOptions: map[string]string{"region": d.Region, "checksum": "sha256:" + d.SHA256, "archive": "false"},
		GetterMode:    new("file"),
		RelativeDest:  new("local/artifact"),
	}
}
