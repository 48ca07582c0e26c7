import operator
import unittest
from dataclasses import dataclass
from datetime import timedelta

from support import Run

from egret.connectors import Discard, FileSource
from egret.streamlet import Builder, Config, Generator, TransformOperator, Window, WindowConfig

TEN_SECONDS = WindowConfig.create_tumbling_window(timedelta(seconds=10))


@dataclass
class Point:
    x: int


class Streamlets(unittest.TestCase):
    def setUp(self):
        self.builder = Builder()

    def source(self, *elements):
        return self.builder.new_source(iter(elements).__next__)

    def results(self, streamlet, **sources):
        found = []
        streamlet.consume(found.append)
        Run(self.builder.build("test"), sources).finish()
        return found

    def test_map_filter_and_flat_map(self):
        words = self.source("a bb", "ccc").flat_map(str.split).filter(lambda word: word != "bb").map(str.upper)
        self.assertEqual(self.results(words), ["A", "CCC"])

    def test_elements_keep_their_types(self):
        elements = [Point(1), (1, 2), b"raw", {3}, 2**70, True, 0, ""]
        self.assertEqual(repr(self.results(self.source(*elements).map(lambda e: e))), repr(elements))

    def test_clones_and_a_union(self):
        left, right = self.source(1, 2).clone(2)
        self.assertCountEqual(self.results(left.union(right.map(operator.neg))), [1, 2, -1, -2])

    def test_a_running_reduction_by_key(self):
        sums = self.source(("a", 1), (("b", 0), 5), ("a", 2)).reduce_by_key(operator.add).set_num_partitions(3)
        self.assertEqual(self.results(sums), [("a", 1), (("b", 0), 5), ("a", 3)])

    def test_a_reduction_by_window_has_one_result_however_wide_its_input(self):
        total = self.source(1, 2, 3).repartition(3).reduce_by_window(TEN_SECONDS, operator.add)
        self.assertEqual(self.results(total), [(Window(100, 110), 6)])

    def test_a_reduction_by_key_and_sliding_window(self):
        sliding = WindowConfig.create_sliding_window(timedelta(seconds=10), timedelta(seconds=5))
        sums = self.source(("a", 1), ("b", 5), ("a", 2)).reduce_by_key_and_window(sliding, operator.add)
        got = [(keyed.key, keyed.window.end, n) for keyed, n in self.results(sums.set_num_partitions(2))]
        self.assertCountEqual(got, [("a", 105, 3), ("a", 110, 3), ("b", 105, 5), ("b", 110, 5)])

    def test_each_join_keeps_its_own_unmatched_sides(self):
        both, left, right = [("k", (1, 3)), ("k", (2, 3))], [("l", (0, None))], [("r", (None, 4))]
        for join, want in [
            ("join", both),
            ("outer_left_join", both + left),
            ("outer_right_join", both + right),
            ("outer_join", both + left + right),
        ]:
            with self.subTest(join):
                self.builder = Builder()
                lefts, rights = self.source(("k", 1), ("k", 2), ("l", 0)), self.source(("k", 3), ("r", 4))
                joined = getattr(lefts, join)(rights, TEN_SECONDS, lambda *pair: pair).set_num_partitions(2)
                self.assertCountEqual([(keyed.key, pair) for keyed, pair in self.results(joined)], want)

    def test_a_function_chooses_partitions(self):
        self.source(1, 2, 3, 4).repartition(3, lambda element, partitions: element).set_name("spread")
        run = Run(self.builder.build("test"))
        got = [[] for _ in range(3)]
        for instance, seen in zip(run.instances["spread"], got):
            instance.runner.component.function = lambda element, seen=seen: seen.append(element) or ()
        run.finish()
        self.assertEqual(got, [[3], [1, 4], [2]])

    def test_a_generator_and_a_keyed_transform_get_a_context(self):
        class Letters(Generator):
            def setup(self, context):
                self.context = context

            def get(self):
                for letter in "abab":
                    self.context.emit(letter)
                raise StopIteration

        class FirstOnly(TransformOperator):
            def setup(self, context):
                self.context = context

            def transform(self, tup):
                if tup not in self.context.get_state():
                    self.context.get_state().put(tup, True)
                    self.context.emit((self.context.get_stream_name(), tup))

        firsts = self.builder.new_source(Letters()).transform(FirstOnly(), key=str).set_name("firsts")
        self.assertEqual(self.results(firsts), [("firsts", "a"), ("firsts", "b")])

    def test_connectors_give_and_take_fields(self):
        orders = self.builder.new_source(FileSource("orders", "csv", fields=["item", "n"])).set_name("orders")
        totals = orders.map(lambda order: (order["item"], order["n"])).reduce_by_key(operator.add)
        totals.to_sink(Discard(), ["item", "total"]).set_name("totals")
        orders.to_sink(Discard(), ["n"]).set_name("amounts")
        sunk = Run(self.builder.build("test"), {"orders": (["item", "n"], [("tea", 1), ("tea", 2)])}).finish()
        self.assertEqual(sunk, {"totals": [("tea", 1), ("tea", 3)], "amounts": [(1,), (2,)]})

    def test_names_and_the_guarantee_reach_the_description(self):
        self.source().map(str).map(str).set_name("map-1").set_options(retries=2).log()
        config = Config()
        config.set_delivery_semantics(Config.ATLEAST_ONCE)
        description = self.builder.build("test", config)._describe()
        bolts = [(bolt["id"], bolt.get("onError")) for bolt in description["bolts"]]
        self.assertEqual(bolts, [("map-2", None), ("map-1", {"retries": 2}), ("log-1", None)])
        self.assertEqual(description["config"], {"topology.reliability.mode": "ATLEAST_ONCE"})

    def test_mistakes_are_named(self):
        self.assertRaisesRegex(ValueError, "same Builder", self.source().union, Builder().new_source([].pop))
        self.assertRaisesRegex(TypeError, "timedeltas", WindowConfig.create_tumbling_window, 10)
        self.assertRaisesRegex(TypeError, r"\(key, value\) pairs", self.results, self.source("ab").reduce_by_key(max))
