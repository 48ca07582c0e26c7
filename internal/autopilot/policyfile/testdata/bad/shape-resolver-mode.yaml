resolvers:
  restart: {mode: false}
