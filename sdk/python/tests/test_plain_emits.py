import unittest
from types import SimpleNamespace

from support import Instance

from egret import Bolt, Stream


class Base(Bolt):
    outputs = ["a", "b", Stream(["a", "b"], "other")]

    def process(self, tup):
        self.emit(["base", 0])


class Plain(Base):
    def process(self, tup, first=1, *, second=2):
        super().process(tup)
        self.emit([tup.values[0], first])
        [self.emit(("nested", n)) for n in [second]]


class Mixed(Base):
    def process(self, tup):
        self.emit([1, 2])
        self.emit([3, 4], stream="other")


class Foreign(Base):
    log_handler = SimpleNamespace(emit=len)

    def process(self, tup):
        self.emit([1, 2])
        self.log_handler.emit([3, 4])


class Short(Base):
    def process(self, tup):
        self.emit([1])


class Starred(Base):
    def process(self, tup):
        self.emit([1, *"ab"])


class Formatting(Base):
    def process(self, tup):
        self.emit([f"{tup.values[0].replace('x', ' ')}!", 1])  # noqa: RUF001, as ast cannot unparse this space


class Wrapping(Base):
    def initialize(self, config, context):
        inner = self.emit
        self.emit = lambda row: inner(row[::-1])


def run(bolt):
    it = Instance(bolt)
    it.process([["x"]])
    return it.runner.caller.process != bolt.process, [(emit.stream, *emit.values) for emit in it.emits()]


class PlainEmits(unittest.TestCase):
    def test_literal_rows_bypass_emit_and_keep_their_order(self):
        self.assertEqual(run(Plain()), (True, [("default", "base", 0), ("default", "x", 1), ("default", "nested", 2)]))

    def test_any_text_may_stand_in_the_source(self):
        self.assertEqual(run(Formatting()), (True, [("default", "\xa0!", 1)]))

    def test_any_other_use_of_the_name_leaves_the_method_alone(self):
        self.assertEqual(run(Mixed()), (False, [("default", 1, 2), ("other", 3, 4)]))
        self.assertEqual(run(Foreign()), (False, [("default", 1, 2)]))
        self.assertEqual(run(Wrapping()), (False, [("default", 0, "base")]))

    def test_a_row_of_the_wrong_length_is_still_refused(self):
        for bolt in Short(), Starred():
            with self.assertRaisesRegex(ValueError, "takes a list with"):
                run(bolt)

    def test_a_method_without_source_is_left_alone(self):
        names = {}
        exec("def process(self, tup): self.emit([1, 2])", names)
        self.assertEqual(run(type("Made", (Base,), {"process": names["process"]})()), (False, [("default", 1, 2)]))
