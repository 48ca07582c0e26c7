name: t
spouts:
  - {id: in, connector: file, parameters: {path: in}}
bolts:
  - {id: out, connector: discard, onError: {retries: -1}} # is negative
streams:
  - {from: in, to: out}
