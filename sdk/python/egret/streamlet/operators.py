"""Sources and steps that a user writes as classes."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any, Callable

from ..context import TopologyContext
from ..metrics import IMetric
from ..state import State


class Context:
    """What a generator or a transform knows of its instance, and where it emits."""

    def __init__(self, context: TopologyContext, emit: Callable[[Any], None], state: State | None = None) -> None:
        self._context = context
        self._state = state
        self.emit = emit

    def get_task_id(self) -> int:
        return self._context.get_task_id()

    get_partition_index = get_task_id

    def get_num_partitions(self) -> int:
        return self._context.get_parallelism()

    def get_config(self) -> dict[str, Any]:
        return self._context.get_cluster_config()

    def get_stream_name(self) -> str:
        return self._context.get_component_id()

    def get_state(self) -> State:
        """Gives the state of the key group of the element in hand."""
        if self._state is None:
            raise RuntimeError("state is kept by key, so only transform(operator, key=...) has any")
        return self._state

    def register_metric(self, name: str, metric: IMetric, time_bucket_in_sec: float = 0) -> None:
        self._context.register_metric(name, metric, time_bucket_in_sec)


class Generator(ABC):
    """A source that cannot be read again, so a failure loses the elements that are on their way."""

    def setup(self, context: Context) -> None:  # noqa: B027
        """Is called once in each instance."""

    @abstractmethod
    def get(self) -> Any:
        """Gives the next element or None, or emits through the context. StopIteration ends the source."""


class TransformOperator(ABC):
    def setup(self, context: Context) -> None:  # noqa: B027
        """Is called once in each instance."""

    @abstractmethod
    def transform(self, tup: Any) -> None:
        """Handles an element, and emits any number through the context."""
