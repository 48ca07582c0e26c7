"""Bolts, and the tuples that they get."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from .component import Component
from .stream import DEFAULT


class Tuple(NamedTuple):
    id: int | None
    """Is set only if the tuple belongs to the tree of a spout's message id."""
    component: str
    stream: str
    task: None
    values: tuple[Any, ...]


TICK = Tuple(None, "__system", "__tick", None, ())


class Reject(Exception):
    """Raise it in `process`, before changing anything, to make the tuple a dead letter."""


class Bolt(Component):
    """Handles tuples. An exception restores the last checkpoint, unless the bolt has `retries` or `dead_letter`."""

    tick_interval: float | None = None
    """Seconds between ticks, unless the script's own configuration has `topology.tick.tuple.freq.secs`.

    That key in a topology file, in Go or on the command line counts only if neither of those is set.
    """

    _replayed = False  # a restore brings its tuples again, so none may be dropped
    _failed_in_vain = False

    def process(self, tup: Tuple) -> None:
        raise NotImplementedError(f"{type(self).__name__} needs a method process(self, tup)")

    def process_tick(self, tup: Tuple) -> None:
        """Is called at the tick interval."""

    def process_flush(self) -> None:
        """Is called before each checkpoint and change of plan. Emit or write what is held outside the state."""

    def process_end(self) -> None:
        """Is called when all the input has ended."""

    def emit(
        self,
        tup: Sequence[Any],
        stream: str = DEFAULT,
        anchors: Iterable[Tuple] | None = None,
        direct_task: int | None = None,
        need_task_ids: bool = False,
    ) -> None:
        """Sends a value for each field of the stream. A list or dict among them must not change afterwards."""
        self._outbox.emit(tup, stream, anchors, direct_task, need_task_ids)

    def ack(self, tup: Tuple) -> None:
        """Reports a tuple as done. One with an id must be acked or failed; for any other this does nothing."""
        if tup.id is not None:
            self._outbox.settle(tup.id, failed=False)

    def fail(self, tup: Tuple) -> None:
        """Has the spout's `fail` called for the tuple's tree. For a tuple that only a restore can replay, it raises."""
        if tup.id is not None:
            self._outbox.settle(tup.id, failed=True)
        elif self._replayed:
            raise RuntimeError("a tuple has failed that no spout replays by itself; to pass over it, raise Reject")
        elif not self._failed_in_vain:
            self._failed_in_vain = True
            self.logger.warning("a failed tuple has no message id, so it is dropped")

    @staticmethod
    def is_tick(tup: Tuple) -> bool:
        return tup.stream == TICK.stream
