openapi: 3.1.0
info:
  title: Egret's tracker
  version: "1"
  description: |
    What the topologies of some clusters are doing. No route changes anything.
    Times are RFC 3339 unless said otherwise, shares go from 0 to 1, and rates are a second over the last 5 s.
  license: {name: Apache-2.0, identifier: Apache-2.0}
security: [{}, {bearer: []}, {basic: []}]
tags:
  - {name: Egret, description: "Egret's own API, which the web UI uses."}
  - name: Prometheus
    description: Prometheus's API over all masters' caches. Each series has the labels cluster, role, env and topology.
  - {name: Heron, description: The API of Apache Heron's tracker in 0.16 and 0.17.}

paths:
  /health:
    get:
      tags: [Egret]
      summary: Says that the tracker runs. It needs no token.
      responses:
        "200":
          description: Success.
          content:
            text/plain: {schema: {const: ok}}
  /api/egret/openapi.json:
    get:
      tags: [Egret]
      summary: This description.
      responses:
        "200":
          description: Success.
          content:
            application/json: {schema: {type: object, required: [openapi, paths]}}
  /api/egret/topologies:
    get:
      tags: [Egret]
      summary: Every topology of every cluster, role and environment, with its health.
      responses:
        "200":
          description: Success.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Overview"}}
        default: {$ref: "#/components/responses/Error"}
  /api/egret/topologies/{cluster}/{role}/{env}/{name}:
    parameters: &topology
      - {name: cluster, in: path, required: true, schema: {type: string}}
      - {name: role, in: path, required: true, schema: {type: string}}
      - {name: env, in: path, required: true, schema: {type: string}}
      - {name: name, in: path, required: true, schema: {type: string}}
    get:
      tags: [Egret]
      summary: A topology's graph, placement and work.
      responses:
        "200":
          description: Success.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Topology"}}
        default: {$ref: "#/components/responses/Error"}
  /api/egret/topologies/{cluster}/{role}/{env}/{name}/journal:
    parameters: *topology
    get:
      tags: [Egret]
      summary: The autopilot's decisions and people's changes, oldest first. It needs no master.
      responses:
        "200":
          description: Success.
          content:
            application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Record"}}}
        default: {$ref: "#/components/responses/Error"}
  /api/egret/topologies/{cluster}/{role}/{env}/{name}/policy:
    parameters: *topology
    get:
      tags: [Egret]
      summary: The policy in force. It needs no master.
      responses:
        "200":
          description: Success.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Policy"}}
        default: {$ref: "#/components/responses/Error"}
  /api/egret/topologies/{cluster}/{role}/{env}/{name}/exceptions:
    parameters: *topology
    get:
      tags: [Egret]
      summary: What has gone wrong under this master, newest first. Without one, the last failure alone.
      parameters:
        - {name: component, in: query, schema: {type: string}, description: "Only those of this component."}
        - {name: instance, in: query, schema: {type: string}, description: "Only those of this instance."}
      responses:
        "200":
          description: Success.
          content:
            application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Exception"}}}
        default: {$ref: "#/components/responses/Error"}
  /api/egret/topologies/{cluster}/{role}/{env}/{name}/logs:
    parameters: *topology
    get:
      tags: [Egret]
      summary: The end of a container's log, or an instance's lines of it.
      parameters:
        - {name: container, in: query, schema: {type: integer}, description: "0 is the master."}
        - {name: instance, in: query, schema: {type: string}, description: "Such as count-0. Unless container is given, the one that it runs in now, or all if it has been removed."}
        - {name: lines, in: query, schema: {type: integer, minimum: 1, maximum: 5000, default: 200}, description: "How many."}
      responses:
        "200":
          description: Success.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Tail"}}
        default: {$ref: "#/components/responses/Error"}
  /api/egret/topologies/{cluster}/{role}/{env}/{name}/instances/{instance}/stack:
    parameters: *topology
    get:
      tags: [Egret]
      summary: The stacks of an instance's goroutines.
      parameters:
        - {$ref: "#/components/parameters/instance"}
      responses:
        "200":
          description: Success.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Stack"}}
        default: {$ref: "#/components/responses/Error"}
  /api/egret/topologies/{cluster}/{role}/{env}/{name}/instances/{instance}/profile:
    parameters: *topology
    get:
      tags: [Egret]
      summary: Profiles the CPU of an instance, and answers when that is done.
      parameters:
        - {$ref: "#/components/parameters/instance"}
        - {name: seconds, in: query, schema: {type: integer, minimum: 1, maximum: 30, default: 5}, description: "For how long."}
        - {name: format, in: query, schema: {enum: [json, pprof], default: json}, description: "pprof gives a file for go tool pprof."}
      responses:
        "200":
          description: Success.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Profile"}}
            application/octet-stream: {}
        default: {$ref: "#/components/responses/Error"}
  /api/egret/topologies/{cluster}/{role}/{env}/{name}/query:
    parameters: *topology
    get:
      tags: [Egret]
      summary: PromQL at one time, evaluated by the topology's master.
      parameters:
        - {$ref: "#/components/parameters/query"}
        - {$ref: "#/components/parameters/time"}
        - {$ref: "#/components/parameters/timeout"}
      responses:
        "200": {$ref: "#/components/responses/Evaluated"}
        default: {$ref: "#/components/responses/PrometheusError"}
  /api/egret/topologies/{cluster}/{role}/{env}/{name}/query_range:
    parameters: *topology
    get:
      tags: [Egret]
      summary: PromQL from start to end, evaluated by the topology's master.
      parameters:
        - {$ref: "#/components/parameters/query"}
        - {$ref: "#/components/parameters/start"}
        - {$ref: "#/components/parameters/end"}
        - {$ref: "#/components/parameters/step"}
        - {$ref: "#/components/parameters/timeout"}
      responses:
        "200": {$ref: "#/components/responses/Evaluated"}
        default: {$ref: "#/components/responses/PrometheusError"}

  /api/v1/query:
    get:
      tags: [Prometheus]
      summary: PromQL at one time. A master that is away costs a warning.
      parameters:
        - {$ref: "#/components/parameters/query"}
        - {$ref: "#/components/parameters/time"}
        - {$ref: "#/components/parameters/timeout"}
      responses:
        "200": {$ref: "#/components/responses/Evaluated"}
        default: {$ref: "#/components/responses/PrometheusError"}
    post:
      tags: [Prometheus]
      summary: As GET, with the parameters in a form.
      requestBody: {$ref: "#/components/requestBodies/Form"}
      responses:
        "200": {$ref: "#/components/responses/Evaluated"}
        default: {$ref: "#/components/responses/PrometheusError"}
  /api/v1/query_range:
    get:
      tags: [Prometheus]
      summary: PromQL from start to end.
      parameters:
        - {$ref: "#/components/parameters/query"}
        - {$ref: "#/components/parameters/start"}
        - {$ref: "#/components/parameters/end"}
        - {$ref: "#/components/parameters/step"}
        - {$ref: "#/components/parameters/timeout"}
      responses:
        "200": {$ref: "#/components/responses/Evaluated"}
        default: {$ref: "#/components/responses/PrometheusError"}
    post:
      tags: [Prometheus]
      summary: As GET, with the parameters in a form.
      requestBody: {$ref: "#/components/requestBodies/Form"}
      responses:
        "200": {$ref: "#/components/responses/Evaluated"}
        default: {$ref: "#/components/responses/PrometheusError"}
  /api/v1/series:
    get:
      tags: [Prometheus]
      summary: The labels of the series that satisfy one of match[], which is required.
      parameters:
        - {$ref: "#/components/parameters/match"}
        - {$ref: "#/components/parameters/start"}
        - {$ref: "#/components/parameters/end"}
        - {$ref: "#/components/parameters/limit"}
      responses:
        "200": {$ref: "#/components/responses/Series"}
        default: {$ref: "#/components/responses/PrometheusError"}
    post:
      tags: [Prometheus]
      summary: As GET, with the parameters in a form.
      requestBody: {$ref: "#/components/requestBodies/Form"}
      responses:
        "200": {$ref: "#/components/responses/Series"}
        default: {$ref: "#/components/responses/PrometheusError"}
  /api/v1/labels:
    get:
      tags: [Prometheus]
      summary: The names of labels.
      parameters:
        - {$ref: "#/components/parameters/match"}
        - {$ref: "#/components/parameters/start"}
        - {$ref: "#/components/parameters/end"}
        - {$ref: "#/components/parameters/limit"}
      responses:
        "200": {$ref: "#/components/responses/Names"}
        default: {$ref: "#/components/responses/PrometheusError"}
    post:
      tags: [Prometheus]
      summary: As GET, with the parameters in a form.
      requestBody: {$ref: "#/components/requestBodies/Form"}
      responses:
        "200": {$ref: "#/components/responses/Names"}
        default: {$ref: "#/components/responses/PrometheusError"}
  /api/v1/label/{name}/values:
    get:
      tags: [Prometheus]
      summary: The values of a label.
      parameters:
        - {name: name, in: path, required: true, schema: {type: string}}
        - {$ref: "#/components/parameters/match"}
        - {$ref: "#/components/parameters/start"}
        - {$ref: "#/components/parameters/end"}
        - {$ref: "#/components/parameters/limit"}
      responses:
        "200": {$ref: "#/components/responses/Names"}
        default: {$ref: "#/components/responses/PrometheusError"}
  /api/v1/query_exemplars:
    get:
      tags: [Prometheus]
      summary: Nothing, since no exemplars are kept.
      responses:
        "200": {$ref: "#/components/responses/Prometheus"}
        default: {$ref: "#/components/responses/PrometheusError"}
    post:
      tags: [Prometheus]
      summary: As GET, with the parameters in a form.
      requestBody: {$ref: "#/components/requestBodies/Form"}
      responses:
        "200": {$ref: "#/components/responses/Prometheus"}
        default: {$ref: "#/components/responses/PrometheusError"}
  /api/v1/metadata:
    get:
      tags: [Prometheus]
      summary: Nothing, since no help texts are kept.
      responses:
        "200": {$ref: "#/components/responses/Prometheus"}
        default: {$ref: "#/components/responses/PrometheusError"}
  /api/v1/rules:
    get:
      tags: [Prometheus]
      summary: Nothing. A topology's rules are in its policy.
      responses:
        "200": {$ref: "#/components/responses/Prometheus"}
        default: {$ref: "#/components/responses/PrometheusError"}
  /api/v1/status/buildinfo:
    get:
      tags: [Prometheus]
      summary: The version of Prometheus's API, and as revision that of Egret.
      responses:
        "200": {$ref: "#/components/responses/Prometheus"}
        default: {$ref: "#/components/responses/PrometheusError"}

  /clusters:
    get:
      tags: [Heron]
      summary: The names of the clusters.
      responses:
        "200":
          description: Success.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Envelope"
                required: [result]
                properties:
                  result: {type: array, items: {type: string}}
        default: {$ref: "#/components/responses/HeronError"}
  /machines:
    get:
      tags: [Heron]
      summary: The hosts of the containers, by cluster, environment and topology.
      parameters:
        - {$ref: "#/components/parameters/clusters"}
        - {$ref: "#/components/parameters/environs"}
        - {$ref: "#/components/parameters/roles"}
        - {$ref: "#/components/parameters/topologies"}
      responses:
        "200":
          description: Success.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Envelope"
                required: [result]
                properties:
                  result: {type: object}
        default: {$ref: "#/components/responses/HeronError"}
  /topologies:
    get:
      tags: [Heron]
      summary: The names of the topologies, by cluster, role and environment.
      parameters:
        - {$ref: "#/components/parameters/clusters"}
        - {$ref: "#/components/parameters/environs"}
        - {$ref: "#/components/parameters/roles"}
        - {$ref: "#/components/parameters/topologies"}
      responses:
        "200":
          description: Success.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Envelope"
                required: [result]
                properties:
                  result: {type: object}
        default: {$ref: "#/components/responses/HeronError"}
  /topologies/states:
    get:
      tags: [Heron]
      summary: The execution states, by cluster, environment and topology.
      parameters:
        - {$ref: "#/components/parameters/clusters"}
        - {$ref: "#/components/parameters/environs"}
        - {$ref: "#/components/parameters/roles"}
        - {$ref: "#/components/parameters/topologies"}
      responses:
        "200":
          description: Success.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Envelope"
                required: [result]
                properties:
                  result: {type: object}
        default: {$ref: "#/components/responses/HeronError"}
  /topologies/info:
    parameters: &subject
      - {name: cluster, in: query, required: true, schema: {type: string}}
      - {name: environ, in: query, required: true, schema: {type: string}}
      - {name: topology, in: query, required: true, schema: {type: string}}
      - {name: role, in: query, schema: {type: string}, description: "Needed only if several roles have such a topology."}
    get:
      tags: [Heron]
      summary: All plans and states at once.
      responses:
        "200":
          description: Success.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Envelope"
                required: [result]
                properties:
                  result: {type: object, required: [name, id, logical_plan, packing_plan, physical_plan, metadata, execution_state, runtime_state, scheduler_location, tmaster_location]}
        default: {$ref: "#/components/responses/HeronError"}
  /topologies/config:
    parameters: *subject
    get:
      tags: [Heron]
      summary: The configuration.
      responses:
        "200":
          description: Success.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Envelope"
                required: [result]
                properties:
                  result: {type: object, required: [topology.name, topology.stmgrs, topology.reliability.mode]}
        default: {$ref: "#/components/responses/HeronError"}
  /topologies/logicalplan:
    parameters: *subject
    get:
      tags: [Heron]
      summary: The components and streams.
      responses:
        "200":
          description: Success.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Envelope"
                required: [result]
                properties:
                  result: {type: object, required: [stages, spouts, bolts]}
        default: {$ref: "#/components/responses/HeronError"}
  /topologies/packingplan:
    parameters: *subject
    get:
      tags: [Heron]
      summary: The instances in each container, and their resources.
      responses:
        "200":
          description: Success.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Envelope"
                required: [result]
                properties:
                  result: {type: object, required: [id, container_plans]}
        default: {$ref: "#/components/responses/HeronError"}
  /topologies/physicalplan:
    parameters: *subject
    get:
      tags: [Heron]
      summary: Where each instance runs.
      responses:
        "200":
          description: Success.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Envelope"
                required: [result]
                properties:
                  result: {type: object, required: [instances, instance_groups, stmgrs, spouts, bolts, config]}
        default: {$ref: "#/components/responses/HeronError"}
  /topologies/metadata:
    parameters: *subject
    get:
      tags: [Heron]
      summary: What was submitted, and when.
      responses:
        "200":
          description: Success.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Envelope"
                required: [result]
                properties:
                  result: {type: object, required: [cluster, role, environ, jobname, submission_time, release_version]}
        default: {$ref: "#/components/responses/HeronError"}
  /topologies/executionstate:
    parameters: *subject
    get:
      tags: [Heron]
      summary: The metadata, and whether it runs.
      responses:
        "200":
          description: Success.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Envelope"
                required: [result]
                properties:
                  result: {type: object, required: [jobname, status, has_physical_plan, has_tmaster_location, has_scheduler_location]}
        default: {$ref: "#/components/responses/HeronError"}
  /topologies/runtimestate:
    parameters: *subject
    get:
      tags: [Heron]
      summary: Which containers have joined.
      responses:
        "200":
          description: Success.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Envelope"
                required: [result]
                properties:
                  result: {type: object, required: [has_physical_plan, has_tmaster_location, has_scheduler_location, stmgrs, topology_version]}
        default: {$ref: "#/components/responses/HeronError"}
  /topologies/schedulerlocation:
    parameters: *subject
    get:
      tags: [Heron]
      summary: The job in the scheduler.
      responses:
        "200":
          description: Success.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Envelope"
                required: [result]
                properties:
                  result: {type: object, required: [name, http_endpoint, job_page_link]}
        default: {$ref: "#/components/responses/HeronError"}
  /topologies/metrics:
    parameters: *subject
    get:
      tags: [Heron]
      summary: Metrics over the last interval, by metric and instance.
      parameters:
        - {$ref: "#/components/parameters/component"}
        - {$ref: "#/components/parameters/metricname"}
        - {$ref: "#/components/parameters/heronInstances"}
        - {name: interval, in: query, schema: {type: integer, default: -1}, description: "Seconds, or -1 for the life of each instance."}
      responses:
        "200":
          description: Success.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Envelope"
                required: [result]
                properties:
                  result: {type: object, required: [interval, component, metrics]}
        default: {$ref: "#/components/responses/HeronError"}
  /topologies/metricstimeline:
    parameters: *subject
    get:
      tags: [Heron]
      summary: Metrics by metric, instance and minute.
      parameters:
        - {$ref: "#/components/parameters/component"}
        - {$ref: "#/components/parameters/metricname"}
        - {$ref: "#/components/parameters/heronInstances"}
        - {$ref: "#/components/parameters/starttime"}
        - {$ref: "#/components/parameters/endtime"}
      responses:
        "200":
          description: Success.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Envelope"
                required: [result]
                properties:
                  result: {type: object, required: [starttime, endtime, component, timeline]}
        default: {$ref: "#/components/responses/HeronError"}
  /topologies/metricsquery:
    parameters: *subject
    get:
      tags: [Heron]
      summary: A query in Heron's language.
      parameters:
        - {name: query, in: query, required: true, schema: {type: string}, description: "Such as SUM(TS(count, *, __execute-count/default))."}
        - {$ref: "#/components/parameters/starttime"}
        - {$ref: "#/components/parameters/endtime"}
      responses:
        "200":
          description: Success.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Envelope"
                required: [result]
                properties:
                  result: {type: object, required: [starttime, endtime, timeline]}
        default: {$ref: "#/components/responses/HeronError"}
  /topologies/exceptions:
    parameters: *subject
    get:
      tags: [Heron]
      summary: A component's recent errors.
      parameters:
        - {$ref: "#/components/parameters/component"}
        - {$ref: "#/components/parameters/heronInstances"}
      responses:
        "200":
          description: Success.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Envelope"
                required: [result]
                properties:
                  result: {type: array, items: {type: object, required: [hostname, instance_id, stack_trace, firsttime, lasttime, count, logging]}}
        default: {$ref: "#/components/responses/HeronError"}
  /topologies/exceptionsummary:
    parameters: *subject
    get:
      tags: [Heron]
      summary: A component's recent errors, by how their messages begin.
      parameters:
        - {$ref: "#/components/parameters/component"}
        - {$ref: "#/components/parameters/heronInstances"}
      responses:
        "200":
          description: Success.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Envelope"
                required: [result]
                properties:
                  result: {type: array, items: {type: object, required: [class_name, firsttime, lasttime, count]}}
        default: {$ref: "#/components/responses/HeronError"}
  /topologies/pid:
    parameters: *subject
    get:
      tags: [Heron]
      summary: The process of an instance's container, as the stdout of a command.
      parameters:
        - {$ref: "#/components/parameters/heronInstance"}
      responses:
        "200":
          description: Success.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Envelope"
                required: [result]
                properties:
                  result: {type: string, contentMediaType: application/json}
        default: {$ref: "#/components/responses/HeronError"}
  /topologies/jstack:
    parameters: *subject
    get:
      tags: [Heron]
      summary: The stacks of an instance's goroutines, as the stdout of a command.
      parameters:
        - {$ref: "#/components/parameters/heronInstance"}
      responses:
        "200":
          description: Success.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Envelope"
                required: [result]
                properties:
                  result: {type: string, contentMediaType: application/json}
        default: {$ref: "#/components/responses/HeronError"}
  /topologies/jmap:
    parameters: *subject
    get:
      tags: [Heron]
      summary: Always fails, since an instance has no heap of its own.
      parameters: [{$ref: "#/components/parameters/heronInstance"}]
      responses: {"404": {$ref: "#/components/responses/HeronError"}}
  /topologies/histo:
    parameters: *subject
    get:
      tags: [Heron]
      summary: Always fails, since an instance has no heap of its own.
      parameters: [{$ref: "#/components/parameters/heronInstance"}]
      responses: {"404": {$ref: "#/components/responses/HeronError"}}
  /topologies/containerfilestats:
    parameters: *subject
    get:
      tags: [Heron]
      summary: Lists the folder . or log-files.
      parameters:
        - {$ref: "#/components/parameters/container"}
        - {$ref: "#/components/parameters/path"}
      responses:
        "200":
          description: Success.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Envelope"
                required: [result]
                properties:
                  result: {type: object}
        default: {$ref: "#/components/responses/HeronError"}
  /topologies/containerfiledata:
    parameters: *subject
    get:
      tags: [Heron]
      summary: At most 1 MiB of a log.
      parameters:
        - {$ref: "#/components/parameters/container"}
        - {$ref: "#/components/parameters/path"}
        - {name: offset, in: query, schema: {type: integer, default: -1}, description: "In bytes; -1 is the end."}
        - {name: length, in: query, schema: {type: integer, default: -1}, description: "In bytes; -1 is as much as there is."}
      responses:
        "200":
          description: Success.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Envelope"
                required: [result]
                properties:
                  result: {type: object, required: [offset, length, data]}
        default: {$ref: "#/components/responses/HeronError"}
  /topologies/containerfiledownload:
    parameters: *subject
    get:
      tags: [Heron]
      summary: The last 16 MiB of a log.
      parameters:
        - {$ref: "#/components/parameters/container"}
        - {$ref: "#/components/parameters/path"}
      responses:
        "200":
          description: Success.
          content:
            application/octet-stream: {}
        default: {$ref: "#/components/responses/HeronError"}

components:
  securitySchemes:
    bearer: {type: http, scheme: bearer, description: "The tracker's token, if it has one."}
    basic: {type: http, scheme: basic, description: "The same, as the password of any user."}

  parameters:
    instance: {name: instance, in: path, required: true, schema: {type: string}, example: count-0}
    query: {name: query, in: query, required: true, schema: {type: string}, description: "PromQL, of at most 16 KiB."}
    time: {name: time, in: query, schema: {type: string}, description: "Unix seconds or RFC 3339; by default now."}
    start: {name: start, in: query, schema: {type: string}, description: "Unix seconds or RFC 3339."}
    end: {name: end, in: query, schema: {type: string}, description: "Unix seconds or RFC 3339."}
    step: {name: step, in: query, required: true, schema: {type: string}, description: "Seconds, or a duration such as 15s."}
    timeout: {name: timeout, in: query, schema: {type: string}, description: "Shortens the limit of 10 s."}
    match: {name: "match[]", in: query, schema: {type: array, items: {type: string}}, description: "Selectors of series."}
    limit: {name: limit, in: query, schema: {type: integer}, description: "The most results; 0 is all."}
    clusters: {name: cluster, in: query, schema: {type: array, items: {type: string}}, description: "Only these."}
    environs: {name: environ, in: query, schema: {type: array, items: {type: string}}, description: "Only these."}
    roles: {name: role, in: query, schema: {type: array, items: {type: string}}, description: "Only these."}
    topologies: {name: topology, in: query, schema: {type: array, items: {type: string}}, description: "Only these."}
    component: {name: component, in: query, required: true, schema: {type: string}, description: "For metrics, also __stmgr__."}
    metricname: {name: metricname, in: query, required: true, schema: {type: array, items: {type: string}}, description: "Heron's names, such as __execute-count/default, or Egret's."}
    heronInstance: {name: instance, in: query, required: true, schema: {type: string}, description: "Such as container_1_count_3, or count-0."}
    heronInstances: {name: instance, in: query, schema: {type: array, items: {type: string}}, description: "Only these, by either name."}
    starttime: {name: starttime, in: query, required: true, schema: {type: integer}, description: "Unix seconds."}
    endtime: {name: endtime, in: query, required: true, schema: {type: integer}, description: "Unix seconds, at most a day after starttime."}
    container: {name: container, in: query, required: true, schema: {type: integer}, description: "0 is the master."}
    path: {name: path, in: query, schema: {type: string}, description: "Such as log-files/container_1.log.0."}

  requestBodies:
    Form: {content: {application/x-www-form-urlencoded: {schema: {type: object}}}}

  responses:
    Error:
      description: 400 for a wrong parameter, 404 for a wrong name, and 503 if a master or a server is away.
      content: {application/json: {schema: {type: object, required: [error], properties: {error: {type: string}}}}}
    HeronError:
      description: 404, whatever the cause, which is in message.
      content: {application/json: {schema: {$ref: "#/components/schemas/Envelope", properties: {status: {const: failure}}}}}
    PrometheusError:
      description: 400 for a wrong query, 404 for a wrong name, 422 if it cannot be evaluated, and 503 if a master is away.
      content: {application/json: {schema: {type: object, required: [status, errorType, error], properties: {status: {const: error}}}}}
    Prometheus:
      description: Success.
      content: {application/json: {schema: {$ref: "#/components/schemas/Prometheus"}}}
    Evaluated:
      description: The value of the query.
      content:
        application/json:
          schema:
            $ref: "#/components/schemas/Prometheus"
            properties:
              data:
                required: [resultType, result]
                properties: {resultType: {enum: [vector, matrix, scalar, string]}, result: {type: array}}
    Names:
      description: In order.
      content: {application/json: {schema: {$ref: "#/components/schemas/Prometheus", properties: {data: {$ref: "#/components/schemas/Texts"}}}}}
    Series:
      description: In order.
      content:
        application/json:
          schema:
            $ref: "#/components/schemas/Prometheus"
            properties: {data: {type: array, items: {type: object, additionalProperties: {type: string}}}}

  schemas:
    Time: {type: string, format: date-time}
    Texts: {type: array, items: {type: string}}
    Overview:
      type: object
      unevaluatedProperties: false
      required: [time, clusters, topologies]
      properties:
        time: {$ref: "#/components/schemas/Time"}
        clusters: {type: array, items: {$ref: "#/components/schemas/Cluster"}}
        topologies: {type: array, items: {$ref: "#/components/schemas/Summary"}}
    Cluster:
      type: object
      unevaluatedProperties: false
      required: [name]
      properties:
        name: {type: string}
        error: {type: string, description: "Why its topologies cannot be listed. Those that it last had still are."}
    Standing:
      type: object
      required: [cluster, role, env, name, health, problems, stale, measured]
      properties:
        cluster: {type: string}
        role: {type: string}
        env: {type: string}
        name: {type: string}
        health: {enum: [healthy, degraded, down, unknown], description: "Healthy is what passes egret status --check."}
        problems: {$ref: "#/components/schemas/Texts", description: "Why it is not healthy."}
        stale: {type: boolean, description: "The master does not answer, and any measurements are those that it gave last."}
        measured: {type: [string, "null"], format: date-time, description: "When the master last answered."}
    Summary:
      type: object
      allOf: [{$ref: "#/components/schemas/Standing"}]
      unevaluatedProperties: false
      required: [state, submitted, lag_seconds, rate, instances, containers, restores, autopilot, culprits]
      properties:
        state: {type: string, description: "As in Status, or empty if unknown."}
        submitted: {$ref: "#/components/schemas/Time"}
        lag_seconds: {type: [number, "null"]}
        rate: {type: [number, "null"], description: "Of the spouts, or null if none is measured."}
        instances: {type: integer}
        containers: {type: integer, description: "Not counting the master."}
        restores: {type: integer}
        autopilot: {enum: [auto, advise, off, paused, ""], description: "Its mode, or empty without a master."}
        culprits: {$ref: "#/components/schemas/Texts", description: "The components that cause backpressure."}
    Topology:
      type: object
      allOf: [{$ref: "#/components/schemas/Standing"}]
      unevaluatedProperties: false
      required: [time, status, submission, version, config, components, edges, containers, checkpoints]
      properties:
        time: {$ref: "#/components/schemas/Time", description: "On the tracker's clock, like measured."}
        status: {$ref: "#/components/schemas/Status"}
        submission: {type: string}
        version: {type: string, description: "Of Egret."}
        config: {type: object, additionalProperties: {type: string}}
        components: {type: array, items: {$ref: "#/components/schemas/Component"}, description: "Each after all that feed it."}
        edges: {type: array, items: {$ref: "#/components/schemas/Edge"}}
        containers: {type: array, items: {$ref: "#/components/schemas/Container"}}
        checkpoints: {type: array, items: {$ref: "#/components/schemas/Checkpoint"}, description: "Those retained, oldest first."}
    Status:
      description: What `egret status --json` prints, of which these are the main keys.
      type: object
      required: [name, state, epoch, restores, lag_seconds]
      properties:
        name: {type: string}
        state: {enum: [starting, running, paused, recovering, finished, failed, ""]}
        epoch: {type: integer}
        restores: {type: integer}
        lag_seconds: {type: [number, "null"]}
        waiting: {type: string, description: "What a start, a restore or a change is waiting for."}
        away: {type: object, additionalProperties: {type: string}, description: "What does not answer, with its error."}
        failure: {type: object, description: "The cause of the last restore."}
        autopilot: {$ref: "#/components/schemas/Autopilot"}
    Autopilot:
      type: object
      required: [mode, waiting]
      properties:
        mode: {enum: [auto, advise, off, paused]}
        waiting: {type: [array, "null"], items: {type: string}, description: "Why it is doing nothing."}
        missed: {$ref: "#/components/schemas/Texts", description: "The objectives that are not met."}
    Work:
      type: object
      required: [measured, rate, errors, utilization, backpressure, queue_seconds, pressure]
      properties:
        measured: {type: boolean, description: "If false, the numbers are unknown, and not zero."}
        rate: {type: number}
        errors: {type: number}
        utilization: {type: number, description: "A component's is the mean."}
        backpressure: {type: number, description: "The share of time blocked on output. A component's is the mean."}
        queue_seconds: {type: number, description: "A component's is the longest."}
        pressure: {enum: [culprit, victim, ""], description: "A culprit is saturated while what feeds it waits, or while its source lags. A victim waits."}
    Component:
      type: object
      allOf: [{$ref: "#/components/schemas/Work"}]
      unevaluatedProperties: false
      required: [name, kind, stateful, key_groups, outputs, resources, instances]
      properties:
        name: {type: string}
        kind: {enum: [spout, acked-spout, bolt, sink]}
        stateful: {type: boolean}
        key_groups: {type: integer}
        outputs: {$ref: "#/components/schemas/Texts"}
        resources: {$ref: "#/components/schemas/Resources", description: "Declared for one instance."}
        instances: {type: array, items: {$ref: "#/components/schemas/Instance"}}
    Instance:
      type: object
      allOf: [{$ref: "#/components/schemas/Work"}]
      unevaluatedProperties: false
      required: [name, index, task, container, queue_tuples, hot_keys]
      properties:
        name: {type: string}
        index: {type: integer}
        task: {type: integer}
        container: {type: integer}
        queue_tuples: {type: integer}
        lag_seconds: {type: number}
        stuck_seconds: {type: number, description: "On one tuple."}
        hot_keys: {type: array, items: {$ref: "#/components/schemas/HotKey"}}
    HotKey:
      type: object
      unevaluatedProperties: false
      required: [key, share]
      properties:
        key: {type: string, description: "As the autopilot names it, with a string in quotes."}
        share: {type: number, description: "Of the instance's tuples."}
    Edge:
      type: object
      unevaluatedProperties: false
      required: [from, to, stream, grouping, rate]
      properties:
        from: {type: string}
        to: {type: string}
        stream: {type: string}
        grouping: {type: string}
        rate: {type: number, description: "Emitted on the stream."}
    Container:
      type: object
      unevaluatedProperties: false
      required: [id, node, pid, addr, instances, reserved, measured, cpu, cpu_wait, memory]
      properties:
        id: {type: integer, description: "0 is the master."}
        node: {type: string, description: "Empty until it has started."}
        pid: {type: integer}
        addr: {type: string}
        instances: {$ref: "#/components/schemas/Texts"}
        reserved: {$ref: "#/components/schemas/Resources"}
        measured: {type: boolean}
        cpu: {type: number, description: "Cores."}
        cpu_wait: {type: number, description: "Cores that it would have used, had they been free."}
        memory: {type: integer, description: "Bytes."}
    Resources:
      type: object
      unevaluatedProperties: false
      required: [cpu, memory]
      properties:
        cpu: {type: number, description: "Cores."}
        memory: {type: integer, description: "Bytes."}
    Checkpoint:
      type: object
      unevaluatedProperties: false
      required: [id, time, seconds]
      properties:
        id: {type: integer}
        time: {$ref: "#/components/schemas/Time"}
        seconds: {type: number, description: "From its marker to its commit."}
        final: {type: boolean}
    Record:
      type: object
      unevaluatedProperties: false
      required: [id, time, diagnosis, action, outcome, reason]
      properties:
        id: {type: integer}
        time: {$ref: "#/components/schemas/Time"}
        diagnosis: {type: string}
        action: {type: string}
        outcome: {enum: [pending, helped, no_effect, worse, failed, advised, noted]}
        reason: {type: string}
        parallelism: {type: object, additionalProperties: {type: integer}}
        component: {type: string}
        symptoms: {$ref: "#/components/schemas/Texts"}
        prediction: {type: string}
        measured: {type: string}
        by: {type: string, description: "The person, if it was not the autopilot."}
    Policy:
      type: object
      unevaluatedProperties: false
      required: [file, text]
      properties:
        file: {type: string, description: "Empty for the default policy."}
        text: {type: string}
    Exception:
      description: Errors that are alike. The texts are the latest's.
      type: object
      unevaluatedProperties: false
      required: [kind, component, instance, container, node, message, count, first, last]
      properties:
        kind: {enum: [failure, retried, dead_letter]}
        component: {type: string, description: "Empty, like instance, unless the user's code failed."}
        instance: {type: string}
        container: {type: integer}
        node: {type: string}
        message: {type: string}
        stack: {type: string}
        position: {type: string, description: "In the source, of the tuple at hand."}
        count: {type: integer}
        first: {$ref: "#/components/schemas/Time"}
        last: {$ref: "#/components/schemas/Time"}
    Tail:
      type: object
      unevaluatedProperties: false
      required: [lines, truncated, gone]
      properties:
        lines: {type: array, items: {$ref: "#/components/schemas/Line"}, description: "Oldest first."}
        truncated: {type: boolean, description: "There are older lines."}
        gone: {type: array, items: {type: integer}, description: "The container, if the cluster no longer has its log."}
    Line:
      type: object
      unevaluatedProperties: false
      required: [container, text]
      properties:
        container: {type: integer}
        text: {type: string}
    Stack:
      type: object
      unevaluatedProperties: false
      required: [instance, container, text]
      properties:
        instance: {type: string}
        container: {type: integer}
        text: {type: string}
    Profile:
      type: object
      unevaluatedProperties: false
      required: [instance, container, seconds, cpu_seconds, functions]
      properties:
        instance: {type: string}
        container: {type: integer}
        seconds: {type: integer}
        cpu_seconds: {type: number}
        functions: {type: array, items: {$ref: "#/components/schemas/Function"}, description: "At most 100, the costliest first."}
    Function:
      type: object
      unevaluatedProperties: false
      required: [name, file, self_seconds, total_seconds]
      properties:
        name: {type: string}
        file: {type: string}
        self_seconds: {type: number}
        total_seconds: {type: number, description: "With all that it calls."}
    Prometheus:
      type: object
      unevaluatedProperties: false
      required: [status, data]
      properties:
        status: {enum: [success, error]}
        data: {}
        warnings: {$ref: "#/components/schemas/Texts"}
    Envelope:
      type: object
      unevaluatedProperties: false
      required: [status, message, executiontime, version, tracker_version]
      properties:
        status: {enum: [success, failure]}
        message: {type: string, description: "The cause of a failure, or what a success lacks."}
        executiontime: {type: number}
        version: {type: string}
        tracker_version: {type: string}
        result: {}
