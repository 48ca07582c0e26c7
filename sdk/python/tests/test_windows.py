import unittest

from support import Instance, at

from egret import SlidingWindowBolt, TumblingWindowBolt


class Joining:
    outputs = ["start", "end", "text"]

    def processWindow(self, window_info, tuples):
        self.emit([*window_info, "".join(tup.values[0] for tup in tuples)])


class Tumbling(Joining, TumblingWindowBolt):
    window_duration = 10


class Sliding(Joining, SlidingWindowBolt):
    window_duration, slide_interval = 10, 5


def feed(instance, group=0, **letters):
    for letter, seconds in letters.items():
        with at(seconds):
            instance.process([[letter]], [group])


def tick(instance, seconds):
    with at(seconds):
        instance.ask("tick")
    return instance.rows()


class Windows(unittest.TestCase):
    def test_a_tumbling_window_closes_once_and_leaves_no_state(self):
        it = Instance(Tumbling())
        feed(it, a=100, b=109.9)
        self.assertEqual(tick(it, 109.95), [])
        feed(it, c=110)
        self.assertEqual(tick(it, 110), [(100, 110, "ab")])
        self.assertEqual(tick(it, 115), [])
        self.assertEqual(tick(it, 500), [(110, 120, "c")])
        self.assertEqual(it.ask("metrics")["keys"], 0)

    def test_a_tuple_is_in_each_sliding_window_that_covers_it(self):
        it = Instance(Sliding())
        feed(it, a=101, b=106)
        self.assertEqual(tick(it, 200), [(95, 105, "a"), (100, 110, "ab"), (105, 115, "b")])

    def test_a_slide_need_not_divide_the_window(self):
        config = {Sliding.WINDOW_DURATION_SECS: "5", Sliding.WINDOW_SLIDEINTERVAL_SECS: "2"}
        it = Instance(Sliding(), config=config)
        feed(it, a=100.5, b=101)
        self.assertEqual(tick(it, 200), [(97, 102, "ab"), (99, 104, "ab"), (101, 106, "b")])

    def test_a_move_neither_repeats_nor_skips_a_window(self):
        first, second = Instance(Sliding()), Instance(Sliding())
        feed(first, group=3, a=101)
        self.assertEqual(tick(first, 105), [(95, 105, "a")])
        self.assertEqual(tick(second, 111), [])
        first.move(3, second)
        self.assertEqual((tick(first, 112), tick(second, 112)), ([], [(100, 110, "a")]))

    def test_the_end_of_input_closes_them_and_a_checkpoint_does_not(self):
        it = Instance(Tumbling())
        feed(it, a=100)
        it.ask("flush")
        self.assertEqual(it.rows(), [])
        it.ask("flush", ended=True)
        self.assertEqual(it.rows(), [(100, 110, "a")])

    def test_a_tracked_tuple_is_acked_as_it_is_stored(self):
        it = Instance(Tumbling())
        it.process([["a"]], [0], id=4)
        self.assertEqual(it.messages, [{"op": "settle", "id": 4, "failed": False}])

    def test_bad_lengths_are_refused(self):
        for key, value, words in [
            (Sliding.WINDOW_DURATION_SECS, "soon", "slidingwindowbolt_duration_secs, not 'soon'"),
            (Sliding.WINDOW_DURATION_SECS, "0", "at least 0.001 seconds"),
            (Sliding.WINDOW_SLIDEINTERVAL_SECS, "11", "cannot slide by more"),
        ]:
            with self.subTest(value), self.assertRaisesRegex(ValueError, words):
                Instance(Sliding(), config={key: value})
