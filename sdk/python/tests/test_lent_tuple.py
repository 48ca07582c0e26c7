import unittest
from unittest import mock

from support import Instance

from egret import Bolt, StatefulComponent, Tuple


class Base(Bolt):
    outputs = ["seen"]

    def __init__(self):
        self.kept = []


class Reading(Base):
    def process(self, tup):
        if not self.is_tick(tup):
            self.emit([[tup.id, tup.component, tup.stream, tup.task, *tup.values]])
            self.kept.append(tup.values)
            self.ack(tup)


class Failing(Base, StatefulComponent):
    def process(self, tup):
        self.emit([1 / tup.values[0]])


class Keeping(Base):
    def process(self, tup):
        self.kept.append(tup)


class Renaming(Base):
    def process(self, tup):
        self.kept.append(tup._replace(task=None))


class Closing(Base):
    def process(self, tup):
        self.kept.append(lambda: Tuple(None, "up", "default", None, tup.values))


class Peeking(Base):
    def process(self, tup):
        self.kept.append(locals()["tup"])


class Gathering(Base):
    def process(self, *tups):
        self.kept.extend(tups)


class Mangled(Base):
    def process(self, __tup):
        self.kept.append(__tup)


class Choosing(Base):
    def process(self, tup):
        (self.kept.append if tup.values else self.ack)(tup)


class OwnAck(Base):
    def process(self, tup):
        self.ack(tup)

    def ack(self, tup):
        self.kept.append(tup)


class PatchedAck(Base):
    def initialize(self, config, context):
        self.ack = self.kept.append

    def process(self, tup):
        self.ack(tup)


class Header(Base):
    def process(self, tup):
        self.process = self.body

    def body(self, tup):
        self.kept.append(tup)
        self.emit([tup.values[0]])


class InheritedHeader(Header):
    def process(self, tup):
        super().process(tup)


class LentTuples(unittest.TestCase):
    def test_a_bolt_that_only_reads_sees_each_tuples_fields(self):
        bolt = Reading()
        it = Instance(bolt)
        it.process([["a"], ["b"]])
        it.process([["c"]], id=7)
        self.assertTrue(it.runner.caller.lends)
        self.assertEqual(it.messages[-1], {"op": "settle", "id": 7, "failed": False})
        self.assertEqual(
            it.rows(), [([id, "up", "default", None, value],) for id, value in [(None, "a"), (None, "b"), (7, "c")]]
        )
        self.assertEqual(bolt.kept, [("a",), ("b",), ("c",)])

    def test_a_failure_is_put_down_to_its_own_tuple(self):
        for groups in (), (1, 2, 3):
            it = Instance(Failing())
            with self.assertRaises(ZeroDivisionError):
                it.process([[1], [0], [2]], groups, trace=True)
            self.assertEqual((it.runner.caller.lends, it.runner.failed_at, it.rows()), (True, 1, [(1.0,)]))

    def test_a_bolt_that_could_keep_its_tuple_gets_a_new_one_each_time(self):
        for kind in Keeping, Renaming, Closing, Peeking, Gathering, Mangled, Choosing, OwnAck, PatchedAck:
            with self.subTest(kind.__name__):
                bolt = kind()
                Instance(bolt).process([["a"], ["b"]])
                kept = [each() if callable(each) else each for each in bolt.kept]
                self.assertEqual(kept, [Tuple(None, "up", "default", None, (value,)) for value in "ab"])

    def test_a_process_that_replaces_itself_does_so_at_once(self):
        for bolt in Header(), InheritedHeader():
            it = Instance(bolt)
            it.process([["header"], ["a"], ["b"]])
            it.process([["c"]])
            self.assertEqual(it.rows(), [("a",), ("b",), ("c",)])
            self.assertEqual([tup.values for tup in bolt.kept], [("a",), ("b",), ("c",)])

    def test_a_patch_on_the_base_class_gets_real_tuples(self):
        with mock.patch.object(Bolt, "ack") as ack:
            Instance(Reading()).process([["a"], ["b"]])
        self.assertEqual([call.args[0].values for call in ack.call_args_list], [("a",), ("b",)])

    def test_a_test_may_replace_methods_between_batches(self):
        bolt = Reading()
        it = Instance(bolt)
        it.process([["a"]])
        bolt.emit, bolt.ack = mock.Mock(), mock.Mock()
        it.process([["b"]])
        bolt.emit.assert_called_once_with([[None, "up", "default", None, "b"]])
        bolt.ack.assert_called_once_with(Tuple(None, "up", "default", None, ("b",)))
