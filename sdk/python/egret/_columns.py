"""The protocol's layout of a batch by columns. A packed column is read and written with no Python code per value."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from contextlib import suppress
from operator import countOf
from typing import Any

from . import _values

TAGGED, STRINGS, INTEGERS, FLOATS = range(4)

_HEADER = struct.Struct("<BI")


def pack_numbers(code: str, numbers: Sequence[Any]) -> bytes:
    return struct.pack(f"<{len(numbers)}{code}", *numbers)


def unpack_numbers(code: str, data: bytes, n: int) -> Sequence[Any]:
    return struct.unpack(f"<{n}{code}", data)


def encode(column: Sequence[Any]) -> bytes:
    """Gives one column, which must not be empty, with its header."""
    form, data = _smallest_form(column)
    return _HEADER.pack(form, len(data)) + data


def _smallest_form(column: Sequence[Any]) -> tuple[int, bytes | bytearray]:
    kind = type(column[0])
    if kind is str:
        with suppress(TypeError):  # a later value is no string
            text = "\0".join(column)
            if text.count("\0") == len(column) - 1:
                return STRINGS, text.encode("utf-8", _values.TEXT_ERRORS)
    elif kind is float and _all_are(float, column):
        return FLOATS, pack_numbers("d", column)
    elif kind is int and (packed := pack_integers(column)):
        return INTEGERS, packed
    return TAGGED, _values.encode(column)


def pack_integers(values: Sequence[Any]) -> bytes:
    """Gives nothing unless all are integers of 64 bits."""
    try:
        return pack_numbers("q", values) if _all_are(int, values) else b""
    except struct.error:  # one is too large
        return b""


def _all_are(kind: type, values: Sequence[Any]) -> bool:
    """Compares types, because struct would take True for 1, and 1 for 1.0."""
    return countOf(map(type, values), kind) == len(values)


def decode(data: bytes, n: int) -> list[Sequence[Any]]:
    """Gives all the columns of a batch of n tuples."""
    columns = []
    at = 0
    while at < len(data):
        form, length = _HEADER.unpack_from(data, at)
        at += _HEADER.size + length
        columns.append(_decode_column(form, data[at - length : at], n))
    return columns


def _decode_column(form: int, data: bytes, n: int) -> Sequence[Any]:
    if form == STRINGS:
        strings = data.decode("utf-8", _values.TEXT_ERRORS).split("\0")
        if len(strings) != n:
            raise ValueError(f"a column has {len(strings)} strings for {n} tuples")
        return strings
    if form in (INTEGERS, FLOATS):
        return unpack_numbers("q" if form == INTEGERS else "d", data, n)
    if form == TAGGED:
        return _values.decode(data, n)
    raise ValueError(f"a column has the unknown form {form}")
