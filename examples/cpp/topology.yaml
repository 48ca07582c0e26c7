# Counts the words in text files:
#
#   cmake -S examples/cpp -B examples/cpp/build && cmake --build examples/cpp/build
#   egret submit local examples/cpp/topology.yaml -- input=$PWD/books output=$PWD/counts
name: wordcount
spouts:
  - {id: sentences, connector: file, parameters: {path: "${input}", rate: "${rate:-0}"}}
bolts:
  - {id: split, command: [build/wordcount]}
  - {id: count, command: [build/wordcount], parallelism: 2}
  - {id: sink, connector: file, parameters: {path: "${output}", format: tsv}}
streams:
  - {from: sentences, to: split}
  - {from: split, to: count, grouping: {type: FIELDS, args: [word]}}
  - {from: count, to: sink, grouping: {type: LOCAL_OR_SHUFFLE}}
