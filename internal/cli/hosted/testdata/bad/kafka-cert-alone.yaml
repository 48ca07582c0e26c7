name: t
spouts:
  - {id: in, connector: kafka, parameters: {brokers: [k], topic: t, tls: {cert: c.pem}}} # both cert and key
bolts:
  - {id: out, connector: discard}
streams:
  - {from: in, to: out}
