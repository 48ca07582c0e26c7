"""Runs a bolt in a unit test, with no container. Its values and state take the same paths as in a topology."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any

from . import _columns
from ._blueprint import Blueprint
from ._bolt_runner import BoltRunner
from ._channel import Message
from .bolt import Bolt
from .stream import DEFAULT


class BoltTester:
    """Each call gives the tuples that the bolt emitted on its default stream, and raises what the bolt raises.

        count = BoltTester(Count(), fields=["word"])
        assert count.process("a") == [("a", 1)]

    All the state is in one key group.
    """

    def __init__(self, bolt: Bolt, fields: Sequence[str], config: Mapping[str, Any] | None = None) -> None:
        self.emitted: dict[str, list[tuple[Any, ...]]] = {}
        """All the tuples so far, by stream."""
        self.acked: list[tuple[Any, ...]] = []
        self.failed: list[tuple[Any, ...]] = []
        self._fields = list(fields)
        self._ids = count(1)
        self._pending: dict[int, tuple[Any, ...]] = {}
        self._runner = BoltRunner(Blueprint(bolt, config or {}), self._receive)
        self._runner.polls = False
        inputs = [{"component": "test", "stream": DEFAULT, "fields": self._fields}]
        self._ask(op="open", topology="test", component=type(bolt).__name__, key_groups=1, inputs=inputs)

    def process(self, *values: Any) -> list[tuple[Any, ...]]:
        """Gives the bolt one tuple, with a message id. If the bolt raises, its state is put back."""
        if len(values) != len(self._fields):
            raise ValueError(f"the input has the fields {self._fields}, but the values are {values!r}")
        id = next(self._ids)
        self._pending[id] = values
        tuples = b"".join(_columns.encode([value]) for value in values)
        return self._ask(op="process", n=1, tuples=tuples, groups=bytes(2), id=id, tentative=True)

    def tick(self) -> list[tuple[Any, ...]]:
        return self._ask(op="tick")

    def checkpoint(self) -> list[tuple[Any, ...]]:
        """Flushes the bolt, and replaces its state with a stored copy."""
        emitted = self._ask(op="flush")
        if self._runner.shards is not None:
            self._runner.shards.load(0, self._runner.shards.save(0))
        return emitted

    def end(self) -> list[tuple[Any, ...]]:
        """Ends the input, which closes all windows."""
        return self._ask(op="flush", ended=True)

    def _ask(self, **request: Any) -> list[tuple[Any, ...]]:
        before = len(self.emitted.get(DEFAULT, ()))
        self._runner.handle(request)
        return self.emitted.get(DEFAULT, [])[before:]

    def _receive(self, message: Message) -> None:
        if message["op"] == "emit":
            stream = self._runner.outbox.streams[message["stream"]].stream_id
            self.emitted.setdefault(stream, []).extend(zip(*_columns.decode(message["tuples"], message["n"])))
        elif message["id"] in self._pending:
            (self.failed if message["failed"] else self.acked).append(self._pending.pop(message["id"]))
