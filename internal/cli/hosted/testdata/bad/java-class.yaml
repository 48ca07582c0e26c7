name: t
spouts:
  - {id: in, connector: file, parameters: {path: in}}
bolts:
  - {id: out, className: org.apache.heron.Count} # Java does not run yet
streams:
  - {from: in, to: out}
