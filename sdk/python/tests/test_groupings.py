import unittest
from collections import Counter

from support import Instance, Run

from egret import Bolt, Grouping, ICustomGrouping, Spout, StatefulComponent, Stream, TopologyBuilder, TumblingWindowBolt
from egret.connectors import Discard, FileSource


class Twelve(Spout):
    outputs = ["n"]

    def next_tuple(self):
        for n in range(12):
            self.emit([n])
        self.end()


class Where(Bolt):
    outputs = ["values", "stream", "task"]

    def initialize(self, config, context):
        self.task = context.get_task_id()

    def process(self, tup):
        self.emit([tup.values, tup.stream, self.task])


class Modulo(ICustomGrouping):
    def prepare(self, context, component, stream, target_tasks):
        self.tasks = target_tasks

    def choose_tasks(self, values):
        return [self.tasks[values[0] % len(self.tasks)]] if values[0] else self.tasks


def pair(bolt, grouping, spout=Twelve):
    builder = TopologyBuilder("test")
    numbers = builder.add_spout("numbers", spout)
    builder.add_bolt("sink", Discard(), inputs=[builder.add_bolt("it", bolt, 3, {numbers: grouping})])
    return builder


class Groupings(unittest.TestCase):
    def test_a_custom_one_chooses_any_number_of_tasks_and_its_stream_stays_hidden(self):
        got = Run(pair(Where, Grouping.custom(Modulo()))).finish()["sink"]
        want = [([0], "default", task) for task in range(3)] + [([n], "default", n % 3) for n in range(1, 12)]
        self.assertEqual(got, want)

    def test_a_custom_one_leaves_the_stream_to_its_other_readers(self):
        builder = pair(Where, Grouping.custom(Modulo()))
        builder.add_bolt("plain", Discard(), inputs=["numbers"])
        self.assertEqual(Run(builder).finish()["plain"], [(n,) for n in range(12)])

    def test_a_custom_one_follows_a_resize(self):
        builder = pair(Where, Grouping.custom(Modulo()))
        sender = Instance(builder._graph().blueprint("numbers"), instances=[0, 3])
        for tasks in (3, 5):
            sender.ask("context", instances=[0, tasks])
            sender.runner.component._ended = False
            sender.ask("next")
            self.assertEqual({emit.target for emit in sender.emits()}, set(range(tasks)))

    def test_a_task_that_does_not_exist_is_refused(self):
        class Astray(Modulo):
            def choose_tasks(self, values):
                return [3]

        with self.assertRaisesRegex(ValueError, r"Astray chose 3, which is not among \[0, 1, 2\]"):
            Run(pair(Where, Grouping.custom(Astray()))).finish()

    def test_a_direct_stream_knows_its_reader(self):
        class Last(Twelve):
            outputs = [Stream(["n"], direct=True)]

            def initialize(self, config, context):
                self.emit([1], direct_task=context.get_component_tasks("it")[-1])
                self.end()

        self.assertEqual(Run(pair(Where, Grouping.DIRECT, Last)).finish()["sink"], [([1], "default", 2)])

    def test_a_global_bolt_can_keep_state(self):
        class Sum(Bolt, StatefulComponent):
            outputs = ["sum"]

            def process(self, tup):
                self.state["sum"] = self.state.get("sum", 0) + sum(tup.values)

            def process_end(self):
                for total in self.state.values():
                    self.emit([total])

        self.assertEqual(Run(pair(Sum, Grouping.GLOBAL)).finish()["sink"], [(66,)])

    def test_shuffled_windows_share_the_tuples(self):
        class Listing(TumblingWindowBolt):
            outputs, window_duration = ["numbers"], 10

            def processWindow(self, window_info, tuples):
                self.emit([[n for tup in tuples for n in tup.values]])

        windows = Run(pair(Listing, Grouping.SHUFFLE)).finish()["sink"]
        self.assertEqual(len(windows), 3)
        self.assertEqual(Counter(n for (numbers,) in windows for n in numbers), Counter(range(12)))

    def test_a_connector_cannot_run_a_custom_one(self):
        with self.assertRaisesRegex(ValueError, "put a bolt between them"):
            pair(Where, Grouping.custom(Modulo()), FileSource("books"))._describe()

    def test_fields_come_as_arguments_or_as_a_list(self):
        self.assertEqual(Grouping.fields("a", "b"), Grouping.fields(["a", "b"]))
        self.assertRaisesRegex(ValueError, "at least one", Grouping.fields)
        self.assertRaisesRegex(TypeError, "an instance", Grouping.custom, Modulo)
