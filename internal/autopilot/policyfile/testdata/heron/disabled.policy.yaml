# Converted from Heron's healthmgr.yaml. What it leaves out has Egret's default.
version: 1
mode: off   # Heron's health manager was disabled; advise shows what the autopilot would do

# No equivalent:
#   "BackPressureDetector.noiseFilterMillis" in "bounce"
#     its policy is deactivated
