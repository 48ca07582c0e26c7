"""Groupings that the engine lacks. Each is a hidden stream for one receiver, which the sender derives from its own."""

from __future__ import annotations

from abc import ABC, abstractmethod
from copy import copy
from dataclasses import replace
from itertools import count, islice, repeat

from ._batch import Batch
from .context import TopologyContext
from .stream import Grouping, ICustomGrouping, Stream

KEY_FIELD = "egret_key"


class Route(ABC):
    source: Stream
    hidden: Stream
    grouping: Grouping  # that of the hidden stream

    @abstractmethod
    def derive(self, batch: Batch, context: TopologyContext) -> Batch: ...


class Chosen(Route):
    """A custom grouping, as a direct stream."""

    def __init__(self, source: Stream, name: str, chooser: ICustomGrouping) -> None:
        self.source, self.hidden, self.grouping = source, Stream(source.fields, name, direct=True), Grouping.DIRECT
        self._chooser = copy(chooser)  # the same one may serve another input, with other tasks
        self._tasks: list[int] | None = None

    def derive(self, batch: Batch, context: TopologyContext) -> Batch:
        tasks = context.get_stream_tasks(self.hidden.stream_id)
        if tasks != self._tasks:
            self._chooser.prepare(context, context.get_component_id(), self.source.stream_id, list(tasks))
            self._tasks = tasks
        rows, targets = [], []
        for row, values in enumerate(zip(*batch.columns)):
            for task in self._chooser.choose_tasks(list(values)):
                if not isinstance(task, int) or not 0 <= task < len(tasks):
                    raise ValueError(f"{type(self._chooser).__name__} chose {task!r}, which is not among {tasks}")
                rows.append(row)
                targets.append(task)
        return replace(batch.take(rows), targets=targets)


class Keyed(Route):
    """Gives tuples a made-up key, so that a bolt can keep state for them: all the same one, or each another."""

    def __init__(self, source: Stream, name: str, spread: bool) -> None:
        self.source, self.hidden = source, Stream([*source.fields, KEY_FIELD], name)
        self.grouping = Grouping.fields(KEY_FIELD)
        self._keys = count() if spread else repeat(0)

    def derive(self, batch: Batch, context: TopologyContext) -> Batch:
        return replace(batch, columns=[*batch.columns, list(islice(self._keys, len(batch)))])
