version: "2"

run:
  build-tags: [long]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - misspell
    - nolintlint
    - unconvert
    - wastedassign

  settings:
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    errorlint:
      errorf: false # %v is how a cause is kept out of an error's chain
    nolintlint:
      require-explanation: true
      require-specific: true

    # Imports point one way: cmd → engine, tracker → the workings of autopilot, schedulers and metrics →
    # healthmgr, scheduler, metricsmgr, and the rest of internal.
    # Tests may import upwards. Patterns match absolute paths, so they start at ${base-path}.
    depguard:
      rules:
        vocabulary:
          files:
            - "${base-path}/healthmgr/**"
            - "!${base-path}/healthmgr/healthtest/**"
            - "${base-path}/scheduler/*.go"
            - "${base-path}/metricsmgr/**"
            - "!$test"
          deny:
            - pkg: github.com/egret-stream/egret/internal
              desc: the workings import the public types, and not the other way round
        autopilot:
          files: ["${base-path}/healthmgr/**", "${base-path}/internal/autopilot/**", "!$test"]
          deny:
            - {pkg: github.com/egret-stream/egret/scheduler, desc: "the autopilot decides, and the master acts"}
            - {pkg: github.com/egret-stream/egret/internal/scheduler, desc: "the autopilot decides, and the master acts"}
        middle-layer:
          files:
            - "${base-path}/healthmgr/**"
            - "${base-path}/scheduler/**"
            - "${base-path}/metricsmgr/**"
            - "${base-path}/internal/{autopilot,metrics,metricscache}/**"
            - "!$test"
          deny:
            - pkg: github.com/egret-stream/egret/engine
              desc: engine is a layer above
            - pkg: github.com/egret-stream/egret/tracker
              desc: tracker is a layer above
        runtime:
          files: ["${base-path}/engine/internal/**", "!$test"]
          deny:
            - pkg: github.com/egret-stream/egret/engine$
              desc: the runtime declares an untyped operator, and engine adapts users' code to it
            - pkg: github.com/egret-stream/egret/engine/streamlet
              desc: streamlets are built on engine
        engine:
          files: ["${base-path}/engine/*.go", "${base-path}/engine/internal/**", "!$test"]
          deny:
            - pkg: github.com/egret-stream/egret/engine/connectors
              desc: a topology links only the connectors that it uses
            - pkg: github.com/egret-stream/egret/tracker
              desc: a topology does not link the UI
            - pkg: gonum.org/v1/plot
              desc: a topology does not link plotting
        below-the-command:
          files:
            - "${base-path}/engine/**"
            - "${base-path}/healthmgr/**"
            - "${base-path}/scheduler/**"
            - "${base-path}/metricsmgr/**"
            - "${base-path}/internal/**"
            - "!${base-path}/internal/{cli,sim,demo,drill}/**"
            - "!$test"
          deny:
            - {pkg: github.com/egret-stream/egret/internal/cli, desc: it sits beside cmd}
            - {pkg: github.com/egret-stream/egret/internal/sim, desc: it sits beside cmd}
            - {pkg: github.com/egret-stream/egret/internal/demo, desc: it sits beside cmd}
            - {pkg: github.com/egret-stream/egret/internal/drill, desc: it sits beside cmd}
        internal:
          files:
            - "${base-path}/internal/**"
            - "!${base-path}/internal/{cli,sim,demo,drill,autopilot,metrics,metricscache}/**"
            - "!$test"
          deny:
            - {pkg: github.com/egret-stream/egret/engine, desc: internal is the lowest layer}
            - {pkg: github.com/egret-stream/egret/tracker, desc: internal is the lowest layer}
            - {pkg: github.com/egret-stream/egret/healthmgr, desc: internal is the lowest layer}
            - {pkg: github.com/egret-stream/egret/metricsmgr, desc: internal is the lowest layer}
            - {pkg: github.com/egret-stream/egret/internal/autopilot, desc: it is a layer above}
        internal-scheduler:
          files:
            - "${base-path}/internal/**"
            - "!${base-path}/internal/{cli,sim,demo,drill,launch,cluster,scheduler}/**"
            - "!$test"
          deny:
            - pkg: github.com/egret-stream/egret/scheduler
              desc: below the command, only internal/cluster opens a scheduler, and internal/launch describes jobs to it
            - pkg: github.com/egret-stream/egret/internal/scheduler
              desc: below the command, only internal/cluster opens a scheduler

  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
