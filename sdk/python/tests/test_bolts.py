import unittest
from datetime import timedelta
from unittest import mock

from support import Instance

from egret import Bolt, StatefulComponent, Stream, api_constants
from egret._blueprint import Blueprint
from egret.testing import BoltTester


def bolt(handle, outputs=("value",)):
    return type("Example", (Bolt,), {"outputs": outputs, "process": handle})()


class Count(Bolt, StatefulComponent):
    outputs = ["word", "n"]

    def process(self, tup):
        (word,) = tup.values
        seen = self.state.setdefault(word, [])
        seen.append(None)
        self.emit([word, len(seen)])
        if word == "bad" or (word == "twice" and len(seen) == 2):
            raise RuntimeError("boom")

    def process_tick(self, tup):
        for word, seen in self.state.enumerate():
            self.emit([word, len(seen)])
            del self.state[word]


class Emitting(unittest.TestCase):
    def test_a_list_may_be_used_again_after_it_is_emitted(self):
        def process(self, tup):
            row = [None]
            for row[0] in tup.values[0]:
                self.emit(row)

        it = Instance(bolt(process))
        it.process([["abc"]])
        self.assertEqual(it.rows(), [("a",), ("b",), ("c",)])

    def test_a_failed_tuple_without_an_id_is_dropped_only_if_no_restore_would_replay_it(self):
        with self.assertLogs("it", "WARNING"):
            Instance(bolt(Bolt.fail)).process([["a"]])
        with self.assertRaisesRegex(RuntimeError, "raise Reject"):
            Instance(bolt(Bolt.fail), replayed=True).process([["a"]])

    def test_a_mistake_names_the_stream_and_the_way_out(self):
        outputs = ["value", Stream(["n"], "aimed", direct=True)]
        for emit, words in [
            (lambda b: b.emit("a"), r"takes a list with \['value'\]"),
            (lambda b: b.emit([1, 2]), r"takes a list with \['value'\]"),
            (lambda b: b.emit([1], stream="other"), "no stream 'other'"),
            (lambda b: b.emit([1], stream="aimed"), "needs a direct_task"),
            (lambda b: b.emit([1], direct_task=0), "direct=True"),
            (lambda b: b.emit([1], need_task_ids=True), "not supported"),
            (lambda b: b.emit([{1}]), "the field 'value' of the stream 'default': a set"),
        ]:
            with self.subTest(words), self.assertRaisesRegex(ValueError, words):
                Instance(bolt(lambda self, _, emit=emit: emit(self), outputs)).process([[0]])

    def test_traced_tuples_name_their_causes_on_every_stream(self):
        def process(self, tup):
            for _ in range(tup.values[0]):
                self.emit([0, 0])
            self.emit([0], stream="each")

        it = Instance(bolt(process, ["a", "b", Stream(["n"], "each")]))
        it.process([[2], [0], [1]], trace=True)
        want = [("default", 0), ("default", 0), ("default", 2), ("each", 0), ("each", 1), ("each", 2)]
        self.assertEqual([(e.stream, e.cause) for e in it.emits()], want)

    def test_only_anchored_tuples_join_a_tree_and_they_leave_before_its_ack(self):
        def process(self, tup):
            self.ack(tup)
            self.emit(["tied"], anchors=[tup])
            self.emit(["free"])

        it = Instance(bolt(process))
        it.process([[0]], id=7)
        self.assertEqual(it.messages[-1], {"op": "settle", "id": 7, "failed": False})
        self.assertEqual([(e.values, e.anchors) for e in it.emits()], [(("tied",), [7]), (("free",), [])])

    def test_much_output_is_cut_into_messages_in_order(self):
        rows = [(f"{i:100000}",) for i in range(50)]
        it = Instance(bolt(lambda self, _: list(map(self.emit, rows))))
        it.process([[0]])
        self.assertLess(max(len(m["tuples"]) for m in it.messages), 2 << 20)
        self.assertTrue(it.rows() == rows)

    def test_an_error_says_how_far_the_batch_got(self):
        it = Instance(Count())
        with self.assertRaises(RuntimeError):
            it.process([["a"], ["bad"], ["c"]], [0, 1, 2])
        self.assertEqual((it.runner.failed_at, it.rows()), (1, [("a", 1), ("bad", 1)]))


class KeyedState(unittest.TestCase):
    def test_a_key_group_moves_with_its_keys_alone(self):
        first, second = Instance(Count()), Instance(Count())
        first.process([["a"], ["b"], ["a"]], [1, 2, 1])
        first.move(1, second)
        second.process([["a"]], [1])
        self.assertEqual(second.rows(), [("a", 3)])
        self.assertEqual(dict(first.runner.component.state), {"b": [None]})
        self.assertEqual(first.ask("metrics")["keys"], 1)

    def test_a_failed_try_leaves_no_trace_even_in_a_value_changed_in_place(self):
        it = Instance(Count())
        it.process([["twice"]], [0], tentative=True)
        for word in ("twice", "bad"):
            with self.assertRaises(RuntimeError):
                it.process([[word]], [0], tentative=True)
        self.assertEqual((it.rows(), dict(it.runner.component.state)), ([("twice", 1)], {"twice": [None]}))

    def test_a_tick_sees_and_changes_every_group(self):
        it = Instance(Blueprint(Count(), {api_constants.TOPOLOGY_TICK_TUPLE_FREQ_SECS: 2}))
        it.process([["a"], ["b"], ["b"]], [1, 2, 2])
        it.emits()
        it.ask("tick")
        self.assertEqual(it.hello["tick"], timedelta(seconds=2))
        self.assertEqual((it.rows(), it.ask("metrics")["keys"]), ([("a", 1), ("b", 2)], 0))

    def test_state_that_is_replaced_in_a_tick_or_flush_is_refused(self):
        for hook, op in [("process_tick", "tick"), ("process_flush", "flush"), ("process_end", "flush")]:
            careless = type("Careless", (Count,), {"tick_interval": 1, hook: lambda b, *_: setattr(b, "state", {})})
            with self.subTest(hook), self.assertRaisesRegex(TypeError, r"call self\.state\.clear"):
                Instance(careless()).ask(op, ended=True)

    def test_a_key_is_not_added_where_it_has_no_group(self):
        it = Instance(Count())
        with self.assertRaisesRegex(RuntimeError, "add to it in process"):
            it.runner.component.state["new"] = 1
        with self.assertRaisesRegex(RuntimeError, "not grouped by fields"):
            it.process([["a"]])

    def test_the_object_from_init_state_follows_the_tuple(self):
        class Ported(Bolt, StatefulComponent):
            def init_state(self, state):
                self.counts = state

            def process(self, tup):
                self.counts.put("n", self.counts.get("n", 0) + 1)

        it = Instance(Ported())
        it.process([["a"], ["b"], ["a"]], [1, 2, 1])
        self.assertEqual(it.runner.component.counts.enumerate(), [("n", 2), ("n", 1)])


class Ticks(unittest.TestCase):
    def test_only_a_bolt_with_a_use_for_flushes_asks_for_them(self):
        self.assertFalse(Instance(Count()).hello["flush"])
        for hook in ("process_flush", "process_end", "pre_save"):
            with self.subTest(hook):
                self.assertTrue(Instance(type("Hooked", (Count,), {hook: lambda *_: None})()).hello["flush"])

    def test_an_interval_that_comes_with_the_configuration_is_kept(self):
        ticks = []

        class Ticking(Bolt):
            def process_tick(self, tup):
                ticks.append((clock(), self.is_tick(tup)))

        with mock.patch("time.monotonic", return_value=0) as clock:
            it = Instance(Ticking(), config={api_constants.TOPOLOGY_TICK_TUPLE_FREQ_SECS: "1"})
            for tenths in range(1, 25):
                clock.return_value = tenths / 10
                it.ask("tick")
        self.assertEqual(ticks, [(1, True), (2, True)])


class Tester(unittest.TestCase):
    def test_it_keeps_state_through_a_checkpoint_and_ticks_on_demand(self):
        count = BoltTester(Count(), ["word"])
        self.assertEqual(count.process("a"), [("a", 1)])
        count.checkpoint()
        self.assertEqual((count.process("a"), count.tick(), count.tick()), ([("a", 2)], [("a", 2)], []))

    def test_it_shows_acks_and_failures(self):
        odd = BoltTester(bolt(lambda self, tup: (self.ack if tup.values[0] % 2 else self.fail)(tup)), ["n"])
        odd.process(1)
        odd.process(2)
        self.assertEqual((odd.acked, odd.failed), ([(1,)], [(2,)]))

    def test_it_finds_state_that_cannot_be_stored(self):
        class Careless(Count):
            def process(self, tup):
                self.state["numbers"] = (n for n in range(3))

        careless = BoltTester(Careless(), ["word"])
        careless.process("a")
        with self.assertRaisesRegex(TypeError, "pickle"):
            careless.checkpoint()
