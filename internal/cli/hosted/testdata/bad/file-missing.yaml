name: t
files: [file-mising.yaml] # did you mean "file-missing.yaml"?
spouts:
  - {id: in, connector: file, parameters: {path: in}}
bolts:
  - {id: out, connector: discard}
streams:
  - {from: in, to: out}
