detectors:
  rate_skew: {above: 0.15}
