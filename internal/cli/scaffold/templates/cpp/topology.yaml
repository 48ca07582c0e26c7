# This topology reads orders from the JSON Lines files that appear in the folder "in", looks up each customer's
# region, and writes each region's running total to the folder "out". Its bolts are in bolts.h.
#
#   cmake -B build && cmake --build build && (cd build && ctest)
#   egret policy test scenario.yaml
#   mkdir in && egret submit local topology.yaml --policy policy.yaml
#   echo '{"customer": 4, "cents": 250}' >> in/orders.jsonl
name: mytopology
spouts:
  - id: orders
    connector: file
    parameters: {path: in, follow: true, format: jsonl, fields: [customer, cents]}
bolts:
  - {id: locate, command: [build/bolts]}
  - {id: total, command: [build/bolts]}
  - {id: totals, connector: file, parameters: {path: out}}
streams:
  - {from: orders, to: locate}
  - {from: locate, to: total, grouping: {type: FIELDS, args: [region]}}
  - {from: total, to: totals}
deadLetters: {connector: file, parameters: {path: dead}}
