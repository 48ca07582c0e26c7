name: a window's first bursts size what follows it, and the window for the time that it waits
duration: 1h
topology:
  e: {rate: 4000}
  w: {from: [e], capacity: 1000, burst: 1m, keyed: true}
  s: {from: [w], capacity: 1000}
expect: [{from: 10m, lag: 30s}, {from: 30m, actions: [0, 0]}]
