name: t
spouts:
  - {id: in, connector: file, parameters: {path: in, rate: 5, follow: true}} # read as they grow
bolts:
  - {id: out, connector: discard}
streams:
  - {from: in, to: out}
