name: t
config: {topology.component.cpumap: "out=1"} # such as count:0.5
spouts:
  - {id: in, connector: file, parameters: {path: in}}
bolts:
  - {id: out, connector: discard}
streams:
  - {from: in, to: out}
