name: t
spouts:
  - {id: in, connector: file, parameters: {path: in, format: jsonl, fields: [a, b]}}
  - {id: more, connector: file, parameters: {path: in}}
bolts:
  - {id: out, connector: file, parameters: {path: out}}
streams:
  - {from: in, to: out}
  - {from: more, to: out} # the same fields
