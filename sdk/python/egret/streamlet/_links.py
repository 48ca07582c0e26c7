"""How elements travel between steps. Each link is a stream of its own, in the shape that its receiver needs."""

from __future__ import annotations

import pickle
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Callable

from ..context import TopologyContext
from ..stream import Grouping, ICustomGrouping

_PLAIN = frozenset((str, int, float, bool, type(None)))


def pack(element: Any) -> Any:
    """Leaves a scalar as it is, for speed, and pickles anything else, so that it arrives with its type."""
    kind = type(element)
    if kind in _PLAIN and (kind is not int or -(2**63) <= element < 2**63):
        return element
    return pickle.dumps(element, 5)


def unpack(value: Any) -> Any:
    return pickle.loads(value) if type(value) is bytes else value


@dataclass(frozen=True)
class Shape:
    """What a step asks of its input."""

    fields: Sequence[str]
    values: Callable[[Any], Sequence[Any]]
    grouping: Grouping


def shuffled(grouping: Grouping = Grouping.SHUFFLE) -> Shape:
    return Shape(["element"], lambda element: [pack(element)], grouping)


def keyed(key: Callable[[Any], Any]) -> Shape:
    return Shape(["element", "key"], lambda element: [pack(element), key(element)], Grouping.fields("key"))


def key_of_pair(element: Any) -> Any:
    if not isinstance(element, (tuple, list)) or len(element) != 2:
        raise TypeError(f"a step by key takes (key, value) pairs, not {element!r:.200}")
    return element[0]


def for_sink(fields: Sequence[str]) -> Shape:
    def values(element: Any) -> Sequence[Any]:
        if isinstance(element, Mapping) and (len(fields) > 1 or fields[0] in element):
            return [element[field] for field in fields]
        return [element] if len(fields) == 1 else element

    return Shape(fields, values, Grouping.LOCAL_OR_SHUFFLE)


class Partitioner(ICustomGrouping):
    def __init__(self, choose: Callable[[Any, int], int | Iterable[int]]) -> None:
        self._choose = choose

    def prepare(self, context: TopologyContext, component: str, stream: str, target_tasks: list[int]) -> None:
        self._partitions = len(target_tasks)

    def choose_tasks(self, values: list[Any]) -> list[int]:
        chosen = self._choose(unpack(values[0]), self._partitions)
        return [n % self._partitions for n in ([chosen] if isinstance(chosen, int) else chosen)]


@dataclass(frozen=True)
class Wiring:
    """A step's links."""

    outputs: Mapping[str, Shape]  # by stream
    inputs: Sequence[str]  # streams, in the order of the step's parents
    foreign: frozenset[str]  # parents that are spouts and connectors, whose tuples are not packed elements
