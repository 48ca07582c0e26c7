name: t
config: {a: "${colour}"} # submit with -- colour=VALUE
spouts:
  - {id: in, connector: file, parameters: {path: in}}
bolts:
  - {id: out, connector: discard}
streams:
  - {from: in, to: out}
