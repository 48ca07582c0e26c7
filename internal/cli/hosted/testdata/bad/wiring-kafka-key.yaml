name: t
spouts:
  - {id: in, connector: file, parameters: {path: in, format: jsonl, fields: [a, b]}}
bolts:
  - {id: out, connector: kafka, parameters: {brokers: k, topic: t, key: c}} # has no field "c"
streams:
  - {from: in, to: out}
