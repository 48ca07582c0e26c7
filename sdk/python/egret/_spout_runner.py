"""Answers the requests of both kinds of spout."""

from __future__ import annotations

import time
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass
from itertools import count
from typing import Any

from ._blueprint import Blueprint
from ._channel import Message, Send
from ._columns import pack_integers
from ._runner import Runner, overrides
from ._values import TEXT_ERRORS
from .spout import BadRecord, Idle, Read, ReplayableSpout, Spout

_TURN_SECONDS = 0.005  # for which a spout is read before the container gets a word in
_MOST_UNTRACKED = 1024
_SCALARS = frozenset({int, str, bytes, float, bool})


def _snapshot(position: Any) -> Any:
    """Gives a position as it is now, since a spout may go on to change a list or dict in place."""
    if type(position) is tuple and _SCALARS.issuperset(map(type, position)):
        return position
    if type(position) is list and _SCALARS.issuperset(map(type, position)):
        return position.copy()
    if type(position) is dict and _SCALARS.issuperset(map(type, position.values())):
        return position.copy()
    return deepcopy(position)


class AckedSpoutRunner(Runner):
    kind = "acked-spout"
    component: Spout

    def __init__(self, blueprint: Blueprint, send: Send) -> None:
        super().__init__(blueprint, send)
        self.component._message_ids = []
        self.trees: dict[int, list[Any]] = {}  # the spout's own ids in each
        self.tree_ids = count(1)
        self.paused = False

    def on_open(self, request: Message) -> None:
        super().on_open(request)
        self.paused = bool(request.get("paused"))

    def on_context(self, request: Message) -> None:
        super().on_context(request)
        if self.initialized and self.paused != bool(request.get("paused")):
            self.paused = not self.paused
            (self.component.deactivate if self.paused else self.component.activate)()

    def on_next(self, request: Message) -> Message:
        spout, outbox = self.component, self.outbox
        # Tuples without ids are gathered from many calls. A tree is sent at once, so that it fails alone.
        deadline = time.monotonic() + _TURN_SECONDS
        while not spout._message_ids and not spout._ended and outbox.emitted < _MOST_UNTRACKED:
            before = outbox.emitted
            spout.next_tuple()
            if outbox.emitted == before or time.monotonic() >= deadline:
                break
        if not outbox.emitted:
            return {"ended": True} if spout._ended else {"idle": True}
        outbox.send(self.send, self.context)
        if not spout._message_ids:
            return {}
        tree = next(self.tree_ids)
        self.trees[tree], spout._message_ids = spout._message_ids, []
        return {"id": tree}

    def on_ack(self, request: Message) -> None:
        for message_id in self.trees.pop(request.get("id", 0), ()):
            self.component.ack(message_id)

    def on_fail(self, request: Message) -> None:
        for message_id in self.trees.pop(request.get("id", 0), ()):
            self.component.fail(message_id)


@dataclass
class _Split:
    position: Any  # after the last record that the container has had
    records: Iterator[Read] | None = None  # None until it is read, and after an error
    error: Exception | None = None  # for the next read, as the records before it went out first

    def close(self) -> None:
        records, self.records = self.records, None
        if records is not None and hasattr(records, "close"):
            records.close()


class ReplayableSpoutRunner(Runner):
    kind = "spout"
    component: ReplayableSpout

    def __init__(self, blueprint: Blueprint, send: Send) -> None:
        super().__init__(blueprint, send)
        if not self.outbox.streams or self.outbox.streams[0].direct:
            raise ValueError(f"{type(self.component).__name__} needs outputs, such as ['line'], that are not direct")
        self.splits: dict[str, _Split] = {}

    def describe(self) -> Message:
        backlog = overrides(self.component, ReplayableSpout, "backlog")
        return {**super().describe(), "state": "value-1", "backlog": backlog}

    def _ready(self) -> ReplayableSpout:
        """The process that lists and measures splits is never opened."""
        if not self.initialized:
            self.initialize()
        return self.component

    def on_splits(self, request: Message) -> Message:
        splits = list(self._ready().splits())
        if not all(isinstance(split, str) for split in splits):
            raise TypeError(f"splits must give names, which are strings, not {splits!r:.200}")
        return {"splits": splits, "complete": bool(self.component.complete)}

    def on_backlog(self, request: Message) -> Message:
        backlog = self._ready().backlog(request.get("split", ""), request.get("position"))
        return {"tuples": int(backlog.tuples), "age": backlog.age}

    def on_open_split(self, request: Message) -> None:
        self.on_close_split(request)
        self.splits[request.get("split", "")] = _Split(request.get("position"))

    def on_close_split(self, request: Message) -> None:
        split = self.splits.pop(request.get("split", ""), None)
        if split:
            split.close()

    def on_close(self, request: Message) -> None:
        for split in self.splits.values():
            split.close()
        super().on_close(request)

    def on_read(self, request: Message) -> Message:
        name = request.get("split", "")
        split = self.splits[name]
        if split.error:
            error, split.error = split.error, None
            raise error
        positions: list[Any] = []
        try:
            if split.records is None:
                split.records = iter(self.component.read(name, _snapshot(split.position)))
            outcome = self._read(split.records, request.get("most", 1), positions)
        except Exception as error:
            split.close()
            if not positions:
                raise
            split.error, outcome = error, {}
        try:
            self.outbox.send(self.send, self.context, traced=bool(self.blueprint.routes_out))
        except Exception:
            split.close()
            raise
        if positions:
            split.position = positions[-1]
        offsets = pack_integers(positions)
        return {"offsets": offsets, **outcome} if offsets else {"positions": positions, **outcome}

    def _read(self, records: Iterator[Read], most: int, positions: list[Any]) -> Message:
        """Emits records, adds their positions, and says why it has stopped."""
        emit, stream = self.outbox.short_cut(), self.outbox.streams[0].stream_id
        clock = time.monotonic
        deadline = clock() + _TURN_SECONDS
        for record in self.outbox.tracing(records) if self.blueprint.routes_out else records:
            if type(record) is tuple and len(record) == 2 and record[1] is not None:
                values, position = record
                if type(position) not in _SCALARS:
                    position = _snapshot(position)
                emit(values, stream)
                positions.append(position)
                if len(positions) >= most or clock() >= deadline:
                    return {}
            elif isinstance(record, Idle):
                return {"idle": True, "until": record.until} if record.until else {"idle": True}
            elif isinstance(record, BadRecord) and record.position is not None:
                positions.append(_snapshot(record.position))
                raw = record.record
                text = raw.decode("utf-8", TEXT_ERRORS) if isinstance(raw, bytes) else str(raw)
                return {"bad": {"record": text, "message": str(record.message)}}
            else:
                raise TypeError(
                    f"read must yield (values, position), Idle or BadRecord, with a position that is not None, "
                    f"and has yielded {record!r:.200}"
                )
        return {"ended": True}
