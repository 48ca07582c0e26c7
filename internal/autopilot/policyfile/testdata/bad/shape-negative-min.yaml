limits:
  containers: {min: -1}
