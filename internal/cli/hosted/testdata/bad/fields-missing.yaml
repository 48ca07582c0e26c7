name: t
spouts:
  - {id: in, connector: file, parameters: {path: in, format: csv}} # in has no fields
bolts:
  - {id: out, connector: discard}
streams:
  - {from: in, to: out}
