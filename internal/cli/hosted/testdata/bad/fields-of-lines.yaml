name: t
spouts:
  - {id: in, connector: file, parameters: {path: in, fields: [a]}} # as its format is lines
bolts:
  - {id: out, connector: discard}
streams:
  - {from: in, to: out}
