name: t
spouts:
  - {id: in, connector: file, parameters: {path: in, format: jsonl, fields: [a, b]}}
bolts:
  - {id: out, connector: file, parameters: {path: out, format: lines}} # takes one field
streams:
  - {from: in, to: out}
