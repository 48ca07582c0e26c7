name: t
spouts:
  - {id: in, connector: file, parameters: {path: in, rate: fast}} # not a number of lines
bolts:
  - {id: out, connector: discard}
streams:
  - {from: in, to: out}
