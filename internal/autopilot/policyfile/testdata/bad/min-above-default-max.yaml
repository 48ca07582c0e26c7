limits:
  containers: {min: 40}
