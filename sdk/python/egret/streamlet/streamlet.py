"""The steps that a stream of elements can take."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Callable, Generic, TypeVar

from ..component import Component
from ..connectors import Connector, Sink
from ..stream import Grouping
from . import _links, _steps
from ._links import Shape
from .operators import TransformOperator
from .windows import KeyedWindow, Window, WindowConfig

T = TypeVar("T")
U = TypeVar("U")


@dataclass(eq=False)
class Node:
    """A step, or a source."""

    kind: str  # from which its default name is made
    what: type[Component] | Connector
    arguments: dict[str, Any] = field(default_factory=dict)
    parents: Sequence[Node] = ()
    shape: Shape = field(default_factory=_links.shuffled)
    foreign: bool = False  # it is a spout or a connector, and has streams of its own
    partitions: int = 1
    name: str | None = None
    options: dict[str, Any] = field(default_factory=dict)


def _alone(element: T) -> tuple[T]:
    return (element,)


class Streamlet(Generic[T]):
    """Elements may be anything that pickle takes. Steps by key take (key, value) pairs, with keys made of scalars.

    A step starts with as many partitions as the one before it. Any number of steps may read one streamlet.
    """

    def __init__(self, nodes: list[Node], node: Node) -> None:
        nodes.append(node)
        self._nodes = nodes
        self._node = node

    def set_name(self, name: str) -> Streamlet[T]:
        """Names the component, and so its state across upgrades and its keys in a policy."""
        self._node.name = name
        return self

    def get_name(self) -> str | None:
        return self._node.name

    def set_num_partitions(self, num_partitions: int) -> Streamlet[T]:
        self._node.partitions = num_partitions
        return self

    def get_num_partitions(self) -> int:
        return self._node.partitions

    def set_options(self, **options: Any) -> Streamlet[T]:
        """Sets fields of the step's `ComponentSpec`, such as `retries` and `dead_letter`."""
        self._node.options.update(options)
        return self

    def _then(
        self,
        kind: str,
        what: type[Component] | Connector,
        shape: Shape | None = None,
        other: Streamlet[Any] | None = None,
        **arguments: Any,
    ) -> Streamlet[Any]:
        parents: list[Streamlet[Any]] = [self] if other is None else [self, other]
        if any(parent._nodes is not self._nodes for parent in parents):
            raise ValueError(f"both sides of a {kind} must come from the same Builder")
        if shape and not isinstance(what, Connector):  # only a step can give its elements a key or a partition
            parents = [parent._relay("relay") if parent._node.foreign else parent for parent in parents]
        nodes = [parent._node for parent in parents]
        node = Node(kind, what, arguments, nodes, shape or _links.shuffled(), partitions=self._node.partitions)
        return Streamlet(self._nodes, node)

    def _relay(self, kind: str, shape: Shape | None = None, other: Streamlet[Any] | None = None) -> Streamlet[T]:
        return self._then(kind, _steps.FlatMap, shape, other, function=_alone)

    def map(self, map_function: Callable[[T], U]) -> Streamlet[U]:
        return self._then("map", _steps.FlatMap, function=lambda element: (map_function(element),))

    def flat_map(self, flatmap_function: Callable[[T], Iterable[U]]) -> Streamlet[U]:
        return self._then("flatmap", _steps.FlatMap, function=flatmap_function)

    def filter(self, filter_function: Callable[[T], object]) -> Streamlet[T]:
        return self._then("filter", _steps.FlatMap, function=lambda e: (e,) if filter_function(e) else ())

    def repartition(
        self, num_partitions: int, repartition_function: Callable[[T, int], int | Iterable[int]] | None = None
    ) -> Streamlet[T]:
        """Shuffles, or sends each element where a function of it and of the number of partitions says."""
        shape = None
        if repartition_function:
            shape = _links.shuffled(Grouping.custom(_links.Partitioner(repartition_function)))
        return self._relay("repartition", shape).set_num_partitions(num_partitions)

    def clone(self, num_clones: int) -> list[Streamlet[T]]:
        return [self._relay("clone") for _ in range(num_clones)]

    def union(self, other_streamlet: Streamlet[T]) -> Streamlet[T]:
        if other_streamlet._node is self._node and self._node.foreign:  # one stream cannot be subscribed to twice
            other_streamlet = self._relay("relay")
        return self._relay("union", other=other_streamlet)

    def transform(self, transform_operator: TransformOperator, key: Callable[[T], Any] | None = None) -> Streamlet[Any]:
        """With `key`, the elements of a key go to one instance, and the operator's context has state."""
        if key is None:
            return self._then("transform", _steps.Transform, operator=transform_operator)
        return self._then("transform", _steps.KeyedTransform, _links.keyed(key), operator=transform_operator)

    def reduce_by_key(self, reduce_function: Callable[[Any, Any], U]) -> Streamlet[tuple[Any, U]]:
        """Gives the key and its result so far, for every pair."""
        shape = _links.keyed(_links.key_of_pair)
        return self._then("reducebykey", _steps.ReduceByKey, shape, function=reduce_function)

    def reduce_by_window(
        self, window_config: WindowConfig, reduce_function: Callable[[T, T], T]
    ) -> Streamlet[tuple[Window, T]]:
        """Gives one result for each window, so one instance does the work."""
        shape = _links.keyed(lambda _: 0)
        step = self._then(
            "reducebywindow", _steps.ReduceByWindow, shape, window=window_config, function=reduce_function
        )
        return step.set_num_partitions(1)

    def reduce_by_key_and_window(
        self, window_config: WindowConfig, reduce_function: Callable[[Any, Any], U]
    ) -> Streamlet[tuple[KeyedWindow, U]]:
        shape, step = _links.keyed(_links.key_of_pair), _steps.ReduceByKeyAndWindow
        return self._then("reducebykeyandwindow", step, shape, window=window_config, function=reduce_function)

    def _join(
        self, other: Streamlet[Any], window: WindowConfig, function: Callable[[Any, Any], U], keep: tuple[bool, bool]
    ) -> Streamlet[tuple[KeyedWindow, U]]:
        shape = _links.keyed(_links.key_of_pair)
        return self._then("join", _steps.Join, shape, other, window=window, function=function, keep=keep)

    def join(
        self, join_streamlet: Streamlet[Any], window_config: WindowConfig, join_function: Callable[[Any, Any], U]
    ) -> Streamlet[tuple[KeyedWindow, U]]:
        """Calls the function for each left and right value that share a key and a window."""
        return self._join(join_streamlet, window_config, join_function, (False, False))

    def outer_left_join(
        self, join_streamlet: Streamlet[Any], window_config: WindowConfig, join_function: Callable[[Any, Any], U]
    ) -> Streamlet[tuple[KeyedWindow, U]]:
        return self._join(join_streamlet, window_config, join_function, (True, False))

    def outer_right_join(
        self, join_streamlet: Streamlet[Any], window_config: WindowConfig, join_function: Callable[[Any, Any], U]
    ) -> Streamlet[tuple[KeyedWindow, U]]:
        return self._join(join_streamlet, window_config, join_function, (False, True))

    def outer_join(
        self, join_streamlet: Streamlet[Any], window_config: WindowConfig, join_function: Callable[[Any, Any], U]
    ) -> Streamlet[tuple[KeyedWindow, U]]:
        return self._join(join_streamlet, window_config, join_function, (True, True))

    def log(self) -> Streamlet[None]:
        return self._then("log", _steps.Log)

    def consume(self, consume_function: Callable[[T], object]) -> Streamlet[None]:
        def consume(element: T) -> tuple[()]:
            consume_function(element)
            return ()

        return self._then("consume", _steps.FlatMap, function=consume)

    def to_sink(self, sink: Sink, fields: Sequence[str] = ("value",)) -> Streamlet[None]:
        """Writes to a built-in sink. An element is a dict with the fields, a sequence of them, or the only one."""
        source = self._relay("relay") if self._node.foreign else self
        return source._then("sink", sink, _links.for_sink(fields))
