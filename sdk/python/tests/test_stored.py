"""Key groups as format 1 of streamlets stored them. Never change these bytes: users have others like them."""

import operator
import unittest
from base64 import b64decode
from datetime import timedelta

from support import Run

from egret.streamlet import Builder, WindowConfig

# By step and key group, after [("k", 1)] has come from the left.
STORED = {
    ("sum", 5): "gAWVCgAAAAAAAAB9lIwBa5RLAXMu",
    ("join", 5): (
        "gAWVfAAAAAAAAAB9lIwMZWdyZXQud2luZG93lIwFX1BhbmWUk5SKBQDMgpwZigUAzIKcGYaUgZRdlIwKZWdyZXQuYm9sdJSMBVR1"
        "cGxllJOUKE6MA3N1bZSMBmpvaW4uMJROQxSABZUJAAAAAAAAAIwBa5RLAYaULpSMAWuUhpR0lIGUYXMu"
    ),
}


def topology(left, right, found):
    builder = Builder()
    lefts = builder.new_source(iter(left).__next__).set_name("left")
    rights = builder.new_source(iter(right).__next__).set_name("right")
    window = WindowConfig.create_tumbling_window(timedelta(seconds=10))
    sums = lefts.reduce_by_key(operator.add).set_name("sum")
    sums.join(rights, window, lambda a, b: (a, b)).set_name("join").consume(found.append)
    return Run(builder.build("test"))


class StoredStreamlets(unittest.TestCase):
    def test_a_reduction_and_an_open_window_go_on(self):
        found = []
        run = topology([("k", 2)], [("k", "r")], found)
        for (step, group), state in STORED.items():
            run.instances[step][0].ask("load", group=group, state=b64decode(state))
        run.finish()
        self.assertEqual([(keyed.key, pair) for keyed, pair in found], [("k", (1, "r")), ("k", (3, "r"))])
