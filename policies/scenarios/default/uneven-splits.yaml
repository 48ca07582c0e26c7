name: a source whose splits do not divide evenly settles
duration: 30m
topology:
  e: {rate: 3800, capacity: 1000, splits: 7, parallelism: 2}
  a: {from: [e], capacity: 20000}
expect: [{lag: 30s, actions: [1, 3], never: [undo]}]
