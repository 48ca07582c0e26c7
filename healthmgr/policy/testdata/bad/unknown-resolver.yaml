resolvers:
  reschedul: {mode: off}
