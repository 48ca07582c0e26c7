name: t
spouts:
  - {id: in, connector: file, parameters: {path: in, folow: true}} # did you mean "follow"?
bolts:
  - {id: out, connector: discard}
streams:
  - {from: in, to: out}
