import enum
import math
import unittest
from datetime import datetime, timedelta, timezone

from egret import _columns, _values


def encoded(value):
    return bytes(_values.encode([value]))


def round_trip(value):
    return _values.decode(encoded(value), 1)[0]


class Values(unittest.TestCase):
    def test_each_kind_has_the_bytes_that_the_protocol_gives(self):
        for value, data in [
            (None, "00"),
            (True, "01 01"),
            (-1, "02 01"),
            (64, "02 8001"),
            (-(2**63), "02 ffffffffffffffffff01"),
            (2**63, "03 80808080808080808001"),
            (1.0, "04 000000000000f03f"),
            ("é", "05 02 c3a9"),
            (b"\xff", "06 02 ff"),
            (datetime(1970, 1, 1, 0, 1, 2, 1, timezone(timedelta(minutes=1))), "07 04 e807 78"),
            (timedelta(microseconds=-1), "08 cf0f"),
            ([64, -1, True, 2**63], "09 05 028001 0201 0101 0380808080808080808001"),
            ({"a": None}, "0a 02 050161 00"),
        ]:
            with self.subTest(value):
                self.assertEqual(encoded(value), bytes.fromhex(data))
                self.assertEqual(repr(round_trip(value)), repr(value))

    def test_what_python_cannot_show_is_passed_on_whole(self):
        for name, data in [("not UTF-8", "05 02 ff61"), ("a time's ns", "07 02 07 00"), ("a duration's ns", "08 0d")]:
            with self.subTest(name):
                data = bytes.fromhex(data)
                self.assertEqual(encoded(_values.decode(data, 1)[0]), data)

    def test_a_naive_time_is_local(self):
        naive = datetime(2027, 7, 1, 12)
        self.assertEqual(round_trip(naive).timestamp(), naive.timestamp())

    def test_subclasses_and_tuples_arrive_as_plain_values(self):
        color = enum.Enum("Color", {"RED": "red"}, type=str).RED
        self.assertEqual(repr(round_trip((color, bytearray(b"x"), {(1, 2): 3}))), "['red', b'x', {(1, 2): 3}]")

    def test_what_cannot_be_sent_is_named(self):
        loop = []
        loop.append(loop)
        for value, words in [
            ({1}, "a set cannot be sent"),
            (2**64, "64 bits"),
            (-(2**63) - 1, "64 bits"),
            (timedelta(days=200_000), "292 years"),
            (loop, "contains itself"),
        ]:
            with self.subTest(words), self.assertRaisesRegex((TypeError, ValueError), words):
                encoded(value)

    def test_data_that_is_cut_or_too_long_is_refused(self):
        data = encoded({"key": [1.5, "text", b"bytes", 300]})
        for damaged in [data + b"\0", b"\x0b", *(data[:n] for n in range(len(data)))]:
            with self.subTest(damaged), self.assertRaises(ValueError):
                _values.decode(damaged, 1)


class Columns(unittest.TestCase):
    def test_a_column_is_packed_only_if_that_keeps_every_value(self):
        for column, form in [
            (["a", "", "世界"], _columns.STRINGS),
            ([""], _columns.STRINGS),
            ([1, -(2**63)], _columns.INTEGERS),
            ([0.5, -math.inf], _columns.FLOATS),
            (["a", "zero\0byte"], _columns.TAGGED),
            (["a", None], _columns.TAGGED),
            ([1, True], _columns.TAGGED),
            ([1.0, 1], _columns.TAGGED),
            ([1, 2**63], _columns.TAGGED),
        ]:
            with self.subTest(column):
                data = _columns.encode(column)
                self.assertEqual(data[0], form)
                self.assertEqual(repr(list(_columns.decode(data, len(column))[0])), repr(column))
