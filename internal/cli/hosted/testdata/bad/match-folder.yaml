name: t
spouts:
  - {id: in, connector: file, parameters: {path: in, match: a/*.txt}} # not a pattern
bolts:
  - {id: out, connector: discard}
streams:
  - {from: in, to: out}
