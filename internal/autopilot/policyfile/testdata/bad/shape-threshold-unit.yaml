detectors:
  no_progress: {above: 50%}
