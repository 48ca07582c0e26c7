# Counts the words in generated sentences, with every component in C++. Build it as for topology.yaml.
#
#   egret submit local examples/cpp/generated.yaml -- rate=1000
name: wordcount
spouts:
  - id: sentences
    command: [build/wordcount]
    parameters:
      vocabulary: ${vocabulary:-100000}
      rate: ${rate:-0}   # sentences a second; 0 is unlimited
      total: ${total:-0} # 0 is endless
bolts:
  - {id: split, command: [build/wordcount]}
  - {id: count, command: [build/wordcount], parallelism: 2}
  - {id: sink, command: [build/wordcount]}
streams:
  - {from: sentences, to: split}
  - {from: split, to: count, grouping: {type: FIELDS, args: [word]}}
  - {from: count, to: sink, grouping: {type: LOCAL_OR_SHUFFLE}}
