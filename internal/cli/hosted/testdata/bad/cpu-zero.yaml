name: t
spouts:
  - {id: in, connector: file, parameters: {path: in}}
bolts:
  - {id: out, connector: discard, resources: {cpu: 0}} # asks for 0 cores
streams:
  - {from: in, to: out}
