name: t
spouts:
  - {id: in, connector: file, parameters: {path: in, format: csv, fields: [a], delimiter: '\t'}} # cannot be a delimiter
bolts:
  - {id: out, connector: discard}
streams:
  - {from: in, to: out}
