objectives:
  utilisation: 0.7
