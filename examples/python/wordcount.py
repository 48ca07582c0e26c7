"""Counts the words in text files, or in generated sentences:

    sentences → split → count → sink

For each word it writes the word and its count so far. So a word that occurs n times has exactly the lines 1 to n, and
any loss or duplicate shows. Count some files, or give the autopilot something to do:

    egret submit local examples/python/wordcount.py -- --input books --output counts
    egret submit local examples/python/wordcount.py -- --rate 40,10s=400 --count-cost 1ms
"""

import argparse

from workload import Cost, PacedSentences, Rate, Sentences, duration

from egret import Bolt, Grouping, StatefulComponent, TopologyBuilder, Tuple, api_constants
from egret.connectors import Discard, FileSink, FileSource

GUARANTEES = {"at-most-once": "ATMOST_ONCE", "at-least-once": "ATLEAST_ONCE", "effectively-once": "EFFECTIVELY_ONCE"}


class Split(Bolt):
    outputs = ["word"]

    def __init__(self, cost: float = 0) -> None:
        self.cost = Cost(cost) if cost else None

    def process(self, tup: Tuple) -> None:
        for word in tup.values[0].split():
            self.emit([word])
        if self.cost:
            self.cost.pay()


class Count(Bolt, StatefulComponent):
    """Egret checkpoints `self.state`, and moves each word's count when this bolt is resized."""

    outputs = ["word", "count"]

    def __init__(self, cost: float = 0) -> None:
        self.cost = Cost(cost) if cost else None

    def process(self, tup: Tuple) -> None:
        word = tup.values[0]
        self.state[word] = count = self.state.get(word, 0) + 1
        self.emit([word, count])
        if self.cost:
            self.cost.pay()


def topology(options: argparse.Namespace) -> TopologyBuilder:
    builder = TopologyBuilder("wordcount")
    builder.set_config(
        {
            api_constants.TOPOLOGY_RELIABILITY_MODE: GUARANTEES[options.guarantee],
            "egret.checkpoint_interval": f"{options.checkpoint_interval:f}s",
        }
    )
    if options.input:
        sentences = builder.add_spout("sentences", FileSource(options.input, rate=options.rate.text))
    else:
        sentences = builder.add_spout(
            "sentences",
            PacedSentences if options.rate.limited else Sentences,
            parameters={"vocabulary": options.vocabulary, "rate": options.rate},
        )
    split = builder.add_bolt("split", Split, inputs=[sentences], parameters={"cost": options.split_cost})
    count = builder.add_bolt(
        "count", Count, inputs={split: Grouping.fields("word")}, parameters={"cost": options.count_cost}
    )
    sink = FileSink(options.output, "tsv") if options.output else Discard()
    builder.add_bolt("sink", sink, inputs={count: Grouping.LOCAL_OR_SHUFFLE})
    return builder


def parse_flags() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    flag = parser.add_argument
    flag("--input", help="a text file or a folder of them, read once (default endless generated sentences)")
    flag("--vocabulary", type=int, default=100_000, help="number of distinct generated words")
    flag("--output", help="folder for *.tsv files of word<TAB>count (default drop the output)")
    flag(
        "--rate", type=Rate, default="0", help="lines offered per second, with steps such as 50,20s=400; 0 is unlimited"
    )
    flag("--split-cost", type=duration, default=0, help="sleep this long for each sentence, like a slow service")
    flag("--count-cost", type=duration, default=0, help="sleep this long for each word")
    flag("--guarantee", choices=GUARANTEES, default="effectively-once")
    flag("--checkpoint-interval", type=duration, default="5s", help="time between checkpoints")
    options = parser.parse_args()
    if options.vocabulary < 1:
        parser.error("--vocabulary must be at least 1")
    if options.rate.opens and not options.input:
        parser.error("--rate has a step to 0, which offers all that is left at once, so it needs --input")
    return options


if __name__ == "__main__":
    topology(parse_flags()).build_and_submit()
