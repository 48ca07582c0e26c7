"""The components that steps become."""

from __future__ import annotations

from collections.abc import Iterable
from functools import reduce
from typing import Any, Callable

from ..bolt import Bolt, Tuple
from ..context import TopologyContext
from ..spout import Spout
from ..state import State, StatefulComponent
from ..stream import Stream
from ..window import SlidingWindowBolt, WindowContext
from ._links import Wiring, unpack
from .operators import Context, Generator, TransformOperator
from .windows import KeyedWindow, Window, WindowConfig


def _streams(wiring: Wiring) -> list[Stream]:
    return [Stream(shape.fields, name) for name, shape in wiring.outputs.items()]


class Generate(Spout):
    def __init__(self, wiring: Wiring, source: Generator | Callable[[], Any]) -> None:
        self.outputs = _streams(wiring)
        self.wiring = wiring
        self.source = source

    def initialize(self, config: dict[str, Any], context: TopologyContext) -> None:
        if isinstance(self.source, Generator):
            self.source.setup(Context(context, self.forward))

    def forward(self, element: Any) -> None:
        for stream, shape in self.wiring.outputs.items():
            self.emit(shape.values(element), stream=stream)

    def next_tuple(self) -> None:
        try:
            element = self.source.get() if isinstance(self.source, Generator) else self.source()
        except StopIteration:
            self.end()
            return
        if element is not None:
            self.forward(element)


class Step(Bolt):
    def __init__(self, wiring: Wiring) -> None:
        self.outputs = _streams(wiring)
        self.wiring = wiring
        self.anchors: list[Tuple] | None = None

    def initialize(self, config: dict[str, Any], context: TopologyContext) -> None:
        sources = context.get_this_sources().items()
        self.foreign = {s.component_name: fields for s, fields in sources if s.component_name in self.wiring.foreign}

    def element(self, tup: Tuple) -> Any:
        fields = self.foreign.get(tup.component)
        if fields is None:
            return unpack(tup.values[0])
        return tup.values[0] if len(fields) == 1 else dict(zip(fields, tup.values))

    def forward(self, element: Any) -> None:
        for stream, shape in self.wiring.outputs.items():
            self.emit(shape.values(element), stream, self.anchors)


class EachElement(Step):
    def handle(self, element: Any) -> None:
        raise NotImplementedError

    def process(self, tup: Tuple) -> None:
        self.anchors = None if tup.id is None else [tup]
        self.handle(self.element(tup))
        self.ack(tup)


class FlatMap(EachElement):
    def __init__(self, wiring: Wiring, function: Callable[[Any], Iterable[Any]]) -> None:
        super().__init__(wiring)
        self.function = function

    def handle(self, element: Any) -> None:
        for result in self.function(element):
            self.forward(result)


class Log(EachElement):
    def handle(self, element: Any) -> None:
        self.log(element)


class Transform(EachElement):
    def __init__(self, wiring: Wiring, operator: TransformOperator) -> None:
        super().__init__(wiring)
        self.operator = operator
        self.shared: State | None = None

    def initialize(self, config: dict[str, Any], context: TopologyContext) -> None:
        super().initialize(config, context)
        self.operator.setup(Context(context, self.forward, self.shared))

    def handle(self, element: Any) -> None:
        self.operator.transform(element)


class KeyedTransform(Transform, StatefulComponent):
    def init_state(self, state: State) -> None:
        self.shared = state


class ReduceByKey(EachElement, StatefulComponent):
    def __init__(self, wiring: Wiring, function: Callable[[Any, Any], Any]) -> None:
        super().__init__(wiring)
        self.function = function

    def handle(self, element: Any) -> None:
        key, value = element
        self.state[key] = result = self.function(self.state[key], value) if key in self.state else value
        self.forward((key, result))


class Windowed(Step, SlidingWindowBolt):
    def __init__(self, wiring: Wiring, window: WindowConfig, function: Callable[[Any, Any], Any]) -> None:
        super().__init__(wiring)
        self.window_duration = window.duration.total_seconds()
        self.slide_interval = window.slide.total_seconds()
        self.function = function

    def by_key(self, tuples: Iterable[Tuple]) -> dict[Any, list[Any]]:
        values: dict[Any, list[Any]] = {}
        for key, value in map(self.element, tuples):
            values.setdefault(key, []).append(value)
        return values


class ReduceByWindow(Windowed):
    def processWindow(self, window_info: WindowContext, tuples: list[Tuple]) -> None:
        self.forward((Window(*window_info), reduce(self.function, map(self.element, tuples))))


class ReduceByKeyAndWindow(Windowed):
    def processWindow(self, window_info: WindowContext, tuples: list[Tuple]) -> None:
        for key, values in self.by_key(tuples).items():
            self.forward((KeyedWindow(key, Window(*window_info)), reduce(self.function, values)))


class Join(Windowed):
    def __init__(
        self, wiring: Wiring, window: WindowConfig, function: Callable[[Any, Any], Any], keep: tuple[bool, bool]
    ) -> None:
        """`keep` says of the left and of the right whether a value without a partner is joined with None."""
        super().__init__(wiring, window, function)
        self.keep_left, self.keep_right = keep

    def processWindow(self, window_info: WindowContext, tuples: list[Tuple]) -> None:
        lefts, rights = (self.by_key(t for t in tuples if t.stream == stream) for stream in self.wiring.inputs)
        for key in {**lefts, **rights}:
            for left in lefts.get(key, [None] if self.keep_right else []):
                for right in rights.get(key, [None] if self.keep_left else []):
                    self.forward((KeyedWindow(key, Window(*window_info)), self.function(left, right)))
