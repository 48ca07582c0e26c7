name: t
spouts:
  - {id: in, connector: file, parameters: {path: in, format: csv, fields: [cents], types: {cent: integer}}} # did you mean "cents"?
bolts:
  - {id: out, connector: discard}
streams:
  - {from: in, to: out}
