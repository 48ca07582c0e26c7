name: a component that scales very badly still gets what it needs
duration: 20m
topology:
  events: {rate: 4000}
  work: {from: [events], capacity: {1: 1000, 2: 1400, 4: 2000, 9: 3000, 16: 4000, 25: 5000, 64: 8000}}
expect:
  - {from: 8m, lag: 30s}
  - {actions: [1, 5]}
