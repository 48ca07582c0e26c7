"""Reads orders from the JSON Lines files that appear in the folder "in", looks up each customer's region, and writes
each region's running total to the folder "out".

    PYTHONPATH=sdk python3 -m unittest
    egret policy test scenario.yaml
    mkdir in && egret submit local topology.py --policy policy.yaml
    echo '{"customer": 4, "cents": 250}' >> in/orders.jsonl

The folder "sdk" is a copy of Egret's package for tests and editors. A submitted topology gets the one in `egret`.
"""

import time

from egret import Bolt, Grouping, Reject, StatefulComponent, TopologyBuilder, Tuple
from egret.connectors import FileSink, FileSource


def region_of(customer: int) -> str:
    """Stands in for a call to a service, and takes as long as one."""
    time.sleep(0.003)
    return ["north", "east", "south", "west"][customer % 4]


class Locate(Bolt):
    outputs = ["region", "cents"]

    def process(self, tup: Tuple) -> None:
        customer, cents = tup.values
        if not isinstance(customer, int) or not isinstance(cents, int):
            raise Reject("an order needs a customer and cents, as whole numbers")
        self.emit([region_of(customer), cents])


class Total(Bolt, StatefulComponent):
    """Egret checkpoints `self.state`, and moves each region's total when this bolt is resized."""

    outputs = ["region", "cents"]

    def process(self, tup: Tuple) -> None:
        region, cents = tup.values
        self.state[region] = total = self.state.get(region, 0) + cents
        self.emit([region, total])


def topology() -> TopologyBuilder:
    builder = TopologyBuilder("mytopology")
    builder.set_dead_letters(FileSink("dead"))
    orders = builder.add_spout("orders", FileSource("in", "jsonl", fields=["customer", "cents"], follow=True))
    locate = builder.add_bolt("locate", Locate, inputs=[orders])
    total = builder.add_bolt("total", Total, inputs={locate: Grouping.fields("region")})
    builder.add_bolt("totals", FileSink("out"), inputs=[total])
    return builder


if __name__ == "__main__":
    topology().build_and_submit()
