name: t
config: {topology.reliability.mode: AT_LEAST_ONCE} # did you mean "ATLEAST_ONCE"?
spouts:
  - {id: in, connector: file, parameters: {path: in}}
bolts:
  - {id: out, connector: discard}
streams:
  - {from: in, to: out}
