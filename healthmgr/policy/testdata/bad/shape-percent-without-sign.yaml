objectives:
  utilization: 80
