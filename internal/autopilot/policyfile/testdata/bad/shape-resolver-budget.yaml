resolvers:
  restart: {max_per_hour: -1}
