name: t
spouts:
  - {id: in, connector: file, parameters: {path: in, format: csv, fields: [a], types: {a: int}}} # did you mean "integer"?
bolts:
  - {id: out, connector: discard}
streams:
  - {from: in, to: out}
