"""Metrics for `TopologyContext.register_metric`. A "multi" metric has a series for each value of the label `key`."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Hashable
from typing import Any, Callable


class IMetric(ABC):
    @abstractmethod
    def get_value_and_reset(self) -> Any:
        """Gives a number, a dict of numbers, or None if there is nothing to tell."""


class CountMetric(IMetric):
    def __init__(self) -> None:
        self.value: float = 0

    def incr(self, to_add: float = 1) -> None:
        self.value += to_add

    def get_value_and_reset(self) -> float:
        value, self.value = self.value, 0
        return value


class MultiCountMetric(IMetric):
    def __init__(self) -> None:
        self.value: dict[Hashable, float] = {}

    def add_key(self, key: Hashable) -> None:
        self.incr(key, 0)

    def incr(self, key: Hashable, to_add: float = 1) -> None:
        self.value[key] = self.value.get(key, 0) + to_add

    def get_value_and_reset(self) -> dict[Hashable, float]:
        value, self.value = self.value, dict.fromkeys(self.value, 0)
        return value


class IReducer(ABC):
    @abstractmethod
    def init(self) -> None:
        """Starts afresh."""

    @abstractmethod
    def reduce(self, value: Any) -> None:
        """Takes a value in."""

    @abstractmethod
    def extract(self) -> float | None:
        """Gives the result since `init`."""


class MeanReducer(IReducer):
    def init(self) -> None:
        self.sum, self.count = 0.0, 0

    def reduce(self, value: float) -> None:
        self.sum += value
        self.count += 1

    def extract(self) -> float | None:
        return self.sum / self.count if self.count else None


class ReducedMetric(IMetric):
    def __init__(self, reducer_cls: Callable[[], IReducer]) -> None:
        self.reducer = reducer_cls()
        self.reducer.init()

    def update(self, value: Any) -> None:
        self.reducer.reduce(value)

    def get_value_and_reset(self) -> float | None:
        value = self.reducer.extract()
        self.reducer.init()
        return value


class MultiReducedMetric(IMetric):
    def __init__(self, reducer: Callable[[], IReducer]) -> None:
        self.reducer = reducer
        self.value: dict[Hashable, ReducedMetric] = {}

    def add_key(self, key: Hashable) -> None:
        if key not in self.value:
            self.value[key] = ReducedMetric(self.reducer)

    def update(self, key: Hashable, value: Any) -> None:
        self.add_key(key)
        self.value[key].update(value)

    def get_value_and_reset(self) -> dict[Hashable, float | None]:
        return {key: metric.get_value_and_reset() for key, metric in self.value.items()}


class MeanReducedMetric(ReducedMetric):
    def __init__(self) -> None:
        super().__init__(MeanReducer)


class MultiMeanReducedMetric(MultiReducedMetric):
    def __init__(self) -> None:
        super().__init__(MeanReducer)


class AssignableMetrics(IMetric):
    def __init__(self, init_val: float | None) -> None:
        self.value = init_val

    def update(self, value: float | None) -> None:
        self.value = value

    def get_value_and_reset(self) -> float | None:
        return self.value


class MultiAssignableMetrics(IMetric):
    def __init__(self) -> None:
        self.value: dict[Hashable, float] = {}

    def update(self, key: Hashable, value: float) -> None:
        self.value[key] = value

    def get_value_and_reset(self) -> dict[Hashable, float]:
        return dict(self.value)
