name: t
spouts:
  - {id: in, connector: file} # needs the parameter path
bolts:
  - {id: out, connector: discard}
streams:
  - {from: in, to: out}
