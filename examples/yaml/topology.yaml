# Counts the words in text files, with a bolt that speaks Storm's multilang and one that is a Python class:
#
#   egret submit local examples/yaml/topology.yaml -- input=docs output=counts
#
# For each word it writes the word and its count so far. It leaves out those in stopwords.txt, and a word that is too
# long to be one becomes a dead letter.
name: wordcount
config:
  topology.reliability.mode: EFFECTIVELY_ONCE
  topology.stateful.checkpoint.interval.seconds: 2
files: [stopwords.txt]

spouts:
  - id: sentences
    connector: file
    parameters:
      path: ${input}
      follow: ${follow:-false}

bolts:
  - id: split
    shell: [python3, split.py]
    outputs: [word]
  - id: count
    className: counting.Count
    parallelism: 2
    parameters:
      stopwords: stopwords.txt
      longest: ${longest:-40}
  - id: sink
    connector: file
    parameters:
      path: ${output}
      format: tsv

streams:
  - {from: sentences, to: split}
  - {from: split, to: count, grouping: {type: FIELDS, args: [word]}}
  - {from: count, to: sink, grouping: {type: LOCAL_OR_SHUFFLE}}

deadLetters:
  connector: file
  parameters:
    path: ${output}/dead
