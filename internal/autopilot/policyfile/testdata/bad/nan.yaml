objectives:
  utilization: .nan
