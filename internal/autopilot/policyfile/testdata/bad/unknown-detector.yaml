detectors:
  back_pressure: {above: 0.1}
