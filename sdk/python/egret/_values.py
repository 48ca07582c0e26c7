"""The protocol's tagged values."""

from __future__ import annotations

import struct
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta, timezone
from typing import Any

NULL, BOOL, INTEGER, LARGE, FLOAT, STRING, BYTES, TIME, DURATION, LIST, MAP = range(11)

# Bytes that are not UTF-8 become lone surrogates, and those bytes again on the way out.
TEXT_ERRORS = "surrogateescape"

_MAX_DEPTH = 100
_FLOAT = struct.Struct("<d")
_EPOCH = datetime(1970, 1, 1)
_SECOND = timedelta(seconds=1)
_MICROSECOND = timedelta(microseconds=1)


class _FineTime(datetime):
    """A time that remembers the nanoseconds which datetime has no room for, so that it can be passed on whole."""

    nanosecond = 0


class _FineDuration(timedelta):
    """The same for a duration."""

    nanoseconds = 0


def encode(values: Iterable[Any]) -> bytearray:
    """Gives values one after another."""
    out = bytearray()
    for value in values:
        _put(out, value, 0)
    return out


def decode(data: bytes, n: int) -> list[Any]:
    """Reads the n values that make up data."""
    reader = _Reader(data)
    try:
        values = [reader.value() for _ in range(n)]
    except (IndexError, struct.error):
        raise ValueError("a value is cut short") from None
    if reader.at != len(data):
        raise ValueError(f"{n} values take {reader.at} bytes, but there are {len(data)}")
    return values


def _put_varint(out: bytearray, n: int) -> None:
    while n > 0x7F:
        out.append(n & 0x7F | 0x80)
        n >>= 7
    out.append(n)


def _put_zigzag(out: bytearray, n: int) -> None:
    _put_varint(out, 2 * n if n >= 0 else -2 * n - 1)


def _put(out: bytearray, value: Any, depth: int) -> None:
    if isinstance(value, str):
        text = value.encode("utf-8", TEXT_ERRORS)
        out.append(STRING)
        _put_varint(out, len(text))
        out += text
    elif isinstance(value, bool):
        out += bytes((BOOL, value))
    elif isinstance(value, int):
        if -(2**63) <= value < 2**63:
            out.append(INTEGER)
            _put_zigzag(out, value)
        elif 0 < value < 2**64:
            out.append(LARGE)
            _put_varint(out, value)
        else:
            raise ValueError("an integer does not fit in 64 bits; send it as a string")
    elif value is None:
        out.append(NULL)
    elif isinstance(value, float):
        out.append(FLOAT)
        out += _FLOAT.pack(value)
    elif isinstance(value, (bytes, bytearray)):
        out.append(BYTES)
        _put_varint(out, len(value) + 1)
        out += value
    elif isinstance(value, (list, tuple)):
        _put_start(out, LIST, len(value), depth)
        for item in value:
            _put(out, item, depth + 1)
    elif isinstance(value, (dict, Mapping)):
        _put_start(out, MAP, len(value), depth)
        for key, item in value.items():
            _put(out, key, depth + 1)
            _put(out, item, depth + 1)
    elif isinstance(value, datetime):
        _put_time(out, value)
    elif isinstance(value, timedelta):
        nanoseconds = value // _MICROSECOND * 1000 + (value.nanoseconds if isinstance(value, _FineDuration) else 0)
        if not -(2**63) <= nanoseconds < 2**63:
            raise ValueError(f"the duration {value} is over 292 years")
        out.append(DURATION)
        _put_zigzag(out, nanoseconds)
    else:
        raise TypeError(
            f"a {type(value).__name__} cannot be sent; make it of None, bool, int, float, str, bytes, datetime, "
            "timedelta, list, tuple and dict, or send pickle.dumps of it"
        )


def _put_start(out: bytearray, tag: int, length: int, depth: int) -> None:
    if depth >= _MAX_DEPTH:
        raise ValueError(f"a value nests over {_MAX_DEPTH} deep, or contains itself")
    out.append(tag)
    _put_varint(out, length + 1)


def _put_time(out: bytearray, time: datetime) -> None:
    offset = time.utcoffset()
    if offset is None:
        offset = time.astimezone().utcoffset() or timedelta()
    out.append(TIME)
    _put_zigzag(out, (time.replace(tzinfo=None, microsecond=0) - _EPOCH - offset) // _SECOND)
    _put_varint(out, time.microsecond * 1000 + getattr(time, "nanosecond", 0))
    _put_zigzag(out, offset // _SECOND)


def _hashable(value: Any) -> Any:
    return tuple(map(_hashable, value)) if isinstance(value, list) else value


class _Reader:
    def __init__(self, data: bytes) -> None:
        self.data = data
        self.at = 0

    def value(self) -> Any:
        tag = self.data[self.at]
        self.at += 1
        if tag == STRING:
            return self.take(self.varint()).decode("utf-8", TEXT_ERRORS)
        if tag == INTEGER:
            return self.zigzag()
        if tag == NULL:
            return None
        if tag == BOOL:
            return self.varint() != 0
        if tag == FLOAT:
            return _FLOAT.unpack(self.take(8))[0]
        if tag == BYTES:
            return self.take(self.count())
        if tag == LIST:
            return [self.value() for _ in range(self.count())]
        if tag == MAP:
            return {_hashable(self.value()): self.value() for _ in range(self.count())}
        if tag == LARGE:
            return self.varint()
        if tag == TIME:
            return self.time()
        if tag == DURATION:
            return self.duration()
        raise ValueError(f"a value has the unknown tag {tag}")

    def take(self, length: int) -> bytes:
        self.at += length
        return self.data[self.at - length : self.at]

    def varint(self) -> int:
        n = shift = 0
        while True:
            byte = self.data[self.at]
            self.at += 1
            n |= (byte & 0x7F) << shift
            if byte < 0x80:
                return n
            shift += 7

    def zigzag(self) -> int:
        n = self.varint()
        return ~(n >> 1) if n & 1 else n >> 1

    def count(self) -> int:
        return max(self.varint() - 1, 0)

    def time(self) -> datetime:
        seconds, (microseconds, rest), offset = self.zigzag(), divmod(self.varint(), 1000), self.zigzag()
        clock = _EPOCH + timedelta(seconds=seconds + offset, microseconds=microseconds)
        zone = timezone(timedelta(seconds=offset))
        if not rest:
            return clock.replace(tzinfo=zone)
        fine = _FineTime.combine(clock.date(), clock.time(), zone)
        fine.nanosecond = rest
        return fine

    def duration(self) -> timedelta:
        microseconds, rest = divmod(self.zigzag(), 1000)
        if not rest:
            return timedelta(microseconds=microseconds)
        fine = _FineDuration(microseconds=microseconds)
        fine.nanoseconds = rest
        return fine
