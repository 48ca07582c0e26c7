package admin

import (
	"bytes"
	"context"
	"debug/buildinfo"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/egret-stream/egret/internal/cli/hosted"
	"github.com/egret-stream/egret/internal/launch"
)

// envPlatforms names a folder that has egret for other platforms.
const envPlatforms = "EGRET_PLATFORMS"

// loadHosted is load for a Python script or a topology file, whose executable is egret with its files appended.
func (p Program) loadHosted(ctx context.Context, platform, scratch string, progress Progress) (*launch.Description, []byte, error) {
	progress.report("reading " + p.Path)
	bundle, err := hosted.Pack(ctx, hosted.Submission{
		Path: p.Path, Args: p.Args, Env: p.Env, Properties: p.config, Secrets: p.secrets, ToRun: p.submitted,
	}, scratch)
	if err != nil {
		return nil, nil, err
	}
	self, err := os.Executable()
	if err != nil {
		return nil, nil, err
	}
	egret, err := os.ReadFile(self)
	if err != nil {
		return nil, nil, err
	}
	executable := append(egret, bundle.Bytes...)
	native := filepath.Join(scratch, "native")
	if err := os.WriteFile(native, executable, 0o700); err != nil {
		return nil, nil, err
	}
	if platform != thisPlatform {
		if bundle.Compiled != "" {
			return nil, nil, fmt.Errorf("%s ships the program %s, which has to run both here (%s) and on the cluster (%s); "+
				"build and submit it on a machine like the cluster's", p.Path, bundle.Compiled, thisPlatform, platform)
		}
		other, err := egretFor(platform, self, egret)
		if err != nil {
			return nil, nil, fmt.Errorf("%s runs within egret, and the cluster is %s: %w", p.Path, platform, err)
		}
		executable = append(other, bundle.Bytes...)
	}
	progress.report("asking the components of " + p.Path + " for their streams")
	description, err := p.describe(ctx, native, "egret", filepath.Join(scratch, "description"))
	return description, executable, err
}

// egretFor gives the egret that is the same as the one at the path self, but for another platform.
func egretFor(platform, self string, egret []byte) ([]byte, error) {
	goos, goarch, _ := strings.Cut(platform, "/")
	dir := os.Getenv(envPlatforms)
	if dir == "" {
		dir = filepath.Dir(self)
	}
	path := filepath.Join(dir, "egret-"+goos+"-"+goarch)
	wayOut := fmt.Sprintf("in the clone that this one is from, run\n    CGO_ENABLED=0 GOOS=%s GOARCH=%s go build -o %s ./cmd/egret\n"+
		"or name a folder that has such a file in %s", goos, goarch, path, envPlatforms)
	other, err := os.ReadFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("there is no egret for that; %s", wayOut)
	case err != nil:
		return nil, err
	case platformOf(other) != platform:
		return nil, fmt.Errorf("%s is not built for that; %s", path, wayOut)
	case buildOf(other) != buildOf(egret):
		return nil, fmt.Errorf("%s is %s, and this is %s; %s", path, buildOf(other), buildOf(egret), wayOut)
	}
	return other, nil
}

// buildOf names an executable's main package and its version.
func buildOf(executable []byte) string {
	info, err := buildinfo.Read(bytes.NewReader(executable))
	if err != nil {
		return "unknown"
	}
	return info.Path + "@" + info.Main.Version
}
