package autopilot

import (
	"github.com/egret-stream/egret/healthmgr"
	"github.com/egret-stream/egret/healthmgr/detectors"
	"github.com/egret-stream/egret/healthmgr/diagnosers"
	"github.com/egret-stream/egret/healthmgr/resolvers"
)

// Stages gives the built-in stages.
func Stages() healthmgr.Stages {
	return healthmgr.Stages{Detectors: detectors.All(), Diagnosers: diagnosers.All(), Resolvers: resolvers.All()}
}

// Names lists what a policy may call the stages.
func Names(s healthmgr.Stages) (detectors, diagnoses, actions []string) {
	for _, d := range s.Detectors {
		detectors = append(detectors, d.Name)
	}
	for _, d := range s.Diagnosers {
		diagnoses = append(diagnoses, d.Name)
	}
	for _, r := range s.Resolvers {
		actions = append(actions, r.Action)
	}
	return detectors, diagnoses, actions
}
