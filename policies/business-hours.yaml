# Pick this when people use the output by day, and nobody does at night. On working days it holds a tight objective
# and keeps its size through the lunch lull; at other times it saves. Set the zone and the hours to yours. If containers
# start slowly, also give the window a minimum for your largest component, so that it is there before the rush:
#   limits: {components: {NAME: {min: 16}}}
objectives:
  max_lag: 5m
  utilization: 95%
  catch_up: 15m
scale_down:
  for: 2m
schedule:
  - cron: "0 8 * * mon-fri"
    zone: UTC
    for: 10h
    objectives: {max_lag: 10s, utilization: 70%, catch_up: 1m}
    scale_down: {for: 90m}
