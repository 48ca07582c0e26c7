detectors:
  cpu: 0.9
