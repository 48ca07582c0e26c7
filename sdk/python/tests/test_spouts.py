import struct
import unittest
from unittest import mock

from support import Instance

from egret import BadRecord, Idle, ReplayableSpout, Spout, StatefulComponent


def offsets(*numbers):
    return struct.pack(f"<{len(numbers)}q", *numbers)


class Numbers(Spout):
    outputs = ["n"]

    def __init__(self, numbers, tracked=True):
        self.numbers, self.tracked, self.calls = list(numbers), tracked, []

    def next_tuple(self):
        if self.numbers:
            n = self.numbers.pop(0)
            self.emit([n], tup_id=("id", n) if self.tracked else None)

    def ack(self, tup_id):
        self.calls.append(tup_id)

    def fail(self, tup_id):
        self.emit([tup_id[1]], tup_id)

    def activate(self):
        self.calls.append("activate")

    def deactivate(self):
        self.calls.append("deactivate")


class Scripted(ReplayableSpout):
    """Yields its records, and raises those that are exceptions, once each."""

    outputs = ["value"]

    def __init__(self, *records):
        self.records, self.starts = list(records), []

    def read(self, split, position):
        self.starts.append(position)
        for i in range(position or 0, len(self.records)):
            if isinstance(self.records[i], Exception):
                raise self.records.pop(i)
            yield ([self.records[i]], i + 1) if isinstance(self.records[i], str) else self.records[i]


def reading(spout, position=None):
    it = Instance(spout)
    it.ask("open_split", split="0", position=position)
    return it, lambda most=1: it.ask("read", split="0", most=most)


class AckedSpouts(unittest.TestCase):
    def test_each_id_is_a_tree_and_one_emitted_in_fail_is_sent_next(self):
        spout = Numbers([1, 2])
        it = Instance(spout)
        first, second = it.ask("next")["id"], it.ask("next")["id"]
        it.ask("fail", id=first)
        it.ask("ack", id=second)
        it.ask("ack", id=it.ask("next")["id"])
        self.assertEqual((it.rows(), spout.calls), ([(1,), (2,), (1,)], [("id", 2), ("id", 1)]))
        self.assertEqual(it.ask("next"), {"idle": True})

    def test_tuples_without_ids_are_not_tracked(self):
        it = Instance(Numbers([1], tracked=False))
        self.assertEqual((it.ask("next"), it.rows()), ({}, [(1,)]))

    def test_it_hears_of_each_pause_once(self):
        spout = Numbers([])
        it = Instance(spout)
        for paused in (False, True, True, False):
            it.ask("context", paused=paused)
        self.assertEqual(spout.calls, ["deactivate", "activate"])

    def test_one_with_state_is_sent_to_the_replayable_kind(self):
        with self.assertRaisesRegex(TypeError, "make it a ReplayableSpout"):
            Instance(type("Ported", (Spout, StatefulComponent), {})())


class ReplayableSpouts(unittest.TestCase):
    def test_it_reads_on_from_a_position_to_the_end(self):
        it, read = reading(Scripted("a", "b", "c"), position=1)
        self.assertEqual([read(), read()], [{"offsets": offsets(2)}, {"offsets": offsets(3)}])
        self.assertEqual((read(), it.rows()), ({"positions": [], "ended": True}, [("b",), ("c",)]))

    def test_a_position_that_is_changed_in_place_is_kept_as_it_was(self):
        class InPlace(ReplayableSpout):
            outputs = ["n"]
            broken = False

            def read(self, split, position):
                while True:
                    position["at"][0] += 1
                    if position["at"] == [3] and not self.broken:
                        self.broken = True
                        raise OSError("gone")
                    yield position["at"][:], position

        it, read = reading(InPlace(), position={"at": [0]})
        with mock.patch("time.monotonic", return_value=0):
            self.assertEqual(read(10)["positions"], [{"at": [1]}, {"at": [2]}])
        self.assertRaises(OSError, read)
        self.assertEqual((read()["positions"], it.rows()), ([{"at": [3]}], [(1,), (2,), (3,)]))

    def test_positions_that_would_not_come_back_the_same_are_no_offsets(self):
        for position in (True, 1.0, 2**63):
            _, read = reading(Scripted(BadRecord("", "", position)))
            self.assertEqual(repr(read()["positions"]), repr([position]))

    def test_an_error_loses_and_repeats_no_record(self):
        spout = Scripted("a", OSError("gone"), "b")
        it, read = reading(spout)
        self.assertEqual(read(10), {"offsets": offsets(1)})
        self.assertRaisesRegex(OSError, "gone", read)
        read()
        self.assertEqual((it.rows(), spout.starts), ([("a",), ("b",)], [None, 1]))

    def test_idleness_and_bad_records_are_passed_on(self):
        _, read = reading(Scripted(Idle(), BadRecord(b"{\xff", "not JSON", 9)))
        self.assertEqual(read(), {"positions": [], "idle": True})
        self.assertEqual(read(), {"offsets": offsets(9), "bad": {"record": "{\udcff", "message": "not JSON"}})

    def test_a_record_without_a_position_is_refused(self):
        _, read = reading(Scripted(["a"]))
        self.assertRaisesRegex(TypeError, r"must yield \(values, position\)", read)
