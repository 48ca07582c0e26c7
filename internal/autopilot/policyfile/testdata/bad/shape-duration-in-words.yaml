objectives:
  catch_up: five minutes
