# What the autopilot aims for. Every key is optional; `egret policy schema` lists them all.
objectives:
  max_lag: 30s    # age of the oldest unread input
  catch_up: 30s   # time allowed for working off a backlog
limits:
  components:
    locate: {max: 8}   # the service behind it is not to get more than 8 calls at once
