name: t
spouts:
  - {id: in, connector: file, parameters: {path: in}}
bolts:
  - {id: out, connector: kafka, parameters: {brokers: k, topic: t, value: a}} # takes no value
streams:
  - {from: in, to: out}
