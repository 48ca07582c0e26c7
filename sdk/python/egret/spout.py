"""The two kinds of spout: one that is told of acks, and one that can be read again from a position."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Union

from .component import Component
from .stream import DEFAULT


class Spout(Component):
    """A spout in Heron's style. It gives at-least-once with message ids, and at-most-once without."""

    _message_ids: list[Any]
    _ended = False

    def next_tuple(self) -> None:
        """Emits what is there, or nothing. It should not wait for long, as acks and checkpoints wait with it."""
        raise NotImplementedError(f"{type(self).__name__} needs a method next_tuple(self)")

    def ack(self, tup_id: Any) -> None:
        """Is called when all that came of a tuple has been acked."""

    def fail(self, tup_id: Any) -> None:
        """Is called when some of it has failed or timed out."""

    def activate(self) -> None:
        """Is called when a deactivated topology is activated."""

    def deactivate(self) -> None:
        """Is called when the topology is deactivated."""

    def emit(
        self,
        tup: Sequence[Any],
        tup_id: Any = None,
        stream: str = DEFAULT,
        direct_task: int | None = None,
        need_task_ids: bool = False,
    ) -> None:
        """Sends a tuple. All that one `next_tuple` emits is acked or failed together."""
        self._outbox.emit(tup, stream, None, direct_task, need_task_ids)
        if tup_id is not None:
            self._message_ids.append(tup_id)

    def end(self) -> None:
        """Says that there will be no more tuples, not even failed ones again, so that the topology can finish."""
        self._ended = True


@dataclass(frozen=True)
class Idle:
    """There is nothing to read now. `until` is when there will be, if that is known."""

    until: datetime | None = None


@dataclass(frozen=True)
class BadRecord:
    """A record that makes no tuple. It becomes a dead letter."""

    record: str | bytes
    message: str
    position: Any


@dataclass(frozen=True)
class Backlog:
    """The records that wait in a split, and how long the oldest has."""

    tuples: int = 0
    age: timedelta = timedelta()


Read = Union[tuple[Sequence[Any], Any], Idle, BadRecord]


class ReplayableSpout(Component):
    """A spout for effectively-once. Its input is in splits, which Egret deals to the instances and moves among them.

    `splits` and `backlog` run in a further process, so they share no attributes with `read`.
    """

    complete = True
    """Set it to False while further splits may appear, and `splits` is asked again."""

    def splits(self) -> Iterable[str]:
        return ["0"]

    def read(self, split: str, position: Any) -> Iterator[Read]:
        """Yields `(values, position)` for each record after a position, which is None at the start.

        The values go to the first stream in `outputs`. The position is the place just after the record: any value
        that a tuple can hold, except None. Yield `Idle()` in place of waiting, and return when the split has ended.
        """
        raise NotImplementedError(f"{type(self).__name__} needs a method read(self, split, position)")

    def backlog(self, split: str, position: Any) -> Backlog:
        """Define it to let the autopilot size the topology in one step, and hold its lag to an objective."""
        raise NotImplementedError
