"""Holds what a component emits and settles during a request."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, count, repeat
from operator import floordiv, sub
from typing import Any, Callable, TypeVar

from ._batch import Batch
from ._channel import Message, Send
from ._routes import Route
from .bolt import Tuple
from .context import TopologyContext
from .stream import DEFAULT, Stream

T = TypeVar("T")


class _Output:
    """The tuples of one stream. They lie end to end in one list, so an emit is an extend, and a column a slice."""

    def __init__(self, stream: Stream) -> None:
        self.stream = stream
        self.width = len(stream.fields)
        self.values: list[Any] = []
        self.targets: list[int] = []
        self.anchors: dict[int, tuple[int, ...]] = {}  # by row
        self.marks: list[int] = []  # the length of values after each input tuple, if those are traced

    def batch(self, traced: bool) -> Batch:
        return Batch(
            [self.values[i :: self.width] for i in range(self.width)],
            self.targets[:],
            self._causes() if traced else [],
            [self.anchors.get(row, ()) for row in range(len(self.values) // self.width)] if self.anchors else [],
        )

    def _causes(self) -> list[int]:
        if self.marks == list(range(self.width, len(self.values) + 1, self.width)):
            return list(range(len(self.marks)))
        ends = [*self.marks, len(self.values)]  # a tuple that failed has left no mark
        emitted = map(floordiv, map(sub, ends, [0, *ends]), repeat(self.width))
        return list(chain.from_iterable(map(repeat, count(), emitted)))

    def clear(self) -> None:
        self.values.clear()
        self.targets.clear()
        self.anchors.clear()
        self.marks.clear()


class Outbox:
    def __init__(self, declared: Sequence[Stream], routes: Sequence[Route]) -> None:
        self.streams = [*declared, *(route.hidden for route in routes)]
        self._routes = routes
        self._outputs = {stream.stream_id: _Output(stream) for stream in declared}
        self._settled: list[Message] = []
        self.emitted = 0  # not counting those that took the short cut

    def emit(
        self,
        tup: Sequence[Any],
        stream: str,
        anchors: Iterable[Tuple] | None = None,
        direct_task: int | None = None,
        need_task_ids: bool = False,
    ) -> None:
        output = self._outputs.get(stream)
        if output is None:
            raise ValueError(f"there is no stream {stream!r}; the component's outputs declare {list(self._outputs)}")
        if not isinstance(tup, (list, tuple)) or len(tup) != output.width:
            raise ValueError(f"the stream {stream!r} takes a list with {output.stream.fields}, not {tup!r:.200}")
        if need_task_ids:
            raise ValueError("need_task_ids is not supported, as tuples are routed later, in batches")
        ids = tuple(anchor.id for anchor in anchors if anchor.id is not None) if anchors else ()
        if output.stream.direct:
            if not isinstance(direct_task, int):
                raise ValueError(f"the stream {stream!r} is direct, so emit needs a direct_task, not {direct_task!r}")
            output.targets.append(direct_task)
        elif direct_task is not None:
            raise ValueError(f"direct_task needs the stream {stream!r} to be declared with direct=True")
        if ids:
            output.anchors[len(output.values) // output.width] = ids
        output.values += tup
        self.emitted += 1

    def plain(self) -> tuple[int, list[Any]]:
        """Gives the default stream's number of fields and its values, or -1 if it takes no plain tuples."""
        output = self._outputs.get(DEFAULT)
        return (output.width, output.values) if output and not output.stream.direct else (-1, [])

    def short_cut(self) -> Callable[..., None]:
        """Gives a bolt's `emit`, which does next to nothing for a plain tuple on the default stream."""
        general, (width, values) = self.emit, self.plain()

        def emit(
            tup: Sequence[Any],
            stream: str = DEFAULT,
            anchors: Iterable[Tuple] | None = None,
            direct_task: int | None = None,
            need_task_ids: bool = False,
        ) -> None:
            nonlocal values
            if (
                (type(tup) is list or type(tup) is tuple)
                and len(tup) == width
                and stream is DEFAULT
                and anchors is None
                and direct_task is None
                and not need_task_ids
            ):
                values += tup
            else:
                general(tup, stream, anchors, direct_task, need_task_ids)

        return emit

    def settle(self, id: int, failed: bool) -> None:
        self._settled.append({"op": "settle", "id": id, "failed": failed})

    def tracing(self, inputs: Iterable[T]) -> Iterator[T]:
        """Passes inputs through, and takes what is emitted before the next is asked for as caused by each."""
        traced = iter(inputs)
        for output in self._outputs.values():
            traced = _marking(traced, output.values, output.marks.append)
        return traced

    def send(self, send: Send, context: TopologyContext, traced: bool = False) -> None:
        """Sends all that is held. Tuples go first, so that a tree cannot be complete before they have joined it."""
        try:
            for name, output in self._outputs.items():
                if not output.values:
                    continue
                batch = output.batch(traced)
                copies = [(r.hidden, r.derive(batch, context)) for r in self._routes if r.source.stream_id == name]
                if not copies or context.get_stream_tasks(name):
                    copies.append((output.stream, batch))
                for stream, copy in copies:
                    for message in copy.messages(self.streams.index(stream), stream):
                        send(message)
            for message in self._settled:
                send(message)
        finally:
            self.clear()

    def clear(self) -> None:
        for output in self._outputs.values():
            output.clear()
        self._settled.clear()
        self.emitted = 0


def _marking(inputs: Iterator[T], values: list[Any], mark: Callable[[int], None]) -> Iterator[T]:
    for item in inputs:
        yield item
        mark(len(values))
