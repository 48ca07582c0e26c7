"""Emitted tuples on their way to the container."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from . import _columns
from ._channel import Message
from .stream import Stream

_MESSAGE_BYTES = 1 << 20


@dataclass(frozen=True)
class Batch:
    """Every list has an item for each tuple, or is empty if it does not apply."""

    columns: list[list[Any]]
    targets: list[int]
    causes: list[int]
    anchors: list[tuple[int, ...]]

    def __len__(self) -> int:
        return len(self.columns[0])

    def take(self, rows: Sequence[int]) -> Batch:
        def pick(items: list[Any]) -> list[Any]:
            return list(map(items.__getitem__, rows)) if items else []

        return Batch(list(map(pick, self.columns)), pick(self.targets), pick(self.causes), pick(self.anchors))

    def messages(self, position: int, stream: Stream) -> Iterator[Message]:
        """Gives it as `emit` answers, each of one set of anchors and of a modest size."""
        n = len(self)
        if n == 0:
            return
        if len(set(self.anchors)) > 1:
            for _, rows in groupby(range(n), self.anchors.__getitem__):
                yield from self.take(list(rows)).messages(position, stream)
            return
        tuples = self._encode(stream)
        if len(tuples) > 2 * _MESSAGE_BYTES and n > 1:
            step = max(1, n * _MESSAGE_BYTES // len(tuples))
            for start in range(0, n, step):
                yield from self.take(range(n)[start : start + step]).messages(position, stream)
            return
        message: Message = {"op": "emit", "stream": position, "n": n, "tuples": tuples}
        if self.targets:
            message["targets"] = _columns.pack_numbers("i", self.targets)
        if self.causes:
            message["causes"] = _columns.pack_numbers("i", self.causes)
        if self.anchors:
            message["anchors"] = self.anchors[0]
        yield message

    def _encode(self, stream: Stream) -> bytes:
        parts = []
        for field, column in zip(stream.fields, self.columns):
            try:
                parts.append(_columns.encode(column))
            except (TypeError, ValueError) as error:
                raise ValueError(f"the field {field!r} of the stream {stream.stream_id!r}: {error}") from None
        return b"".join(parts)
