"""What an instance knows of its place in the topology."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from . import _config, api_constants
from ._registry import Registry
from .metrics import IMetric


class StreamId(NamedTuple):
    id: str
    component_name: str


class TopologyContext:
    """Its answers, and the configuration that it gives, follow the topology as that is resized and updated."""

    def __init__(self, declared: Mapping[str, Any], streams: Sequence[str], receivers: Mapping[str, str]) -> None:
        self._declared = declared
        self._streams = streams
        self._receivers = receivers
        self._config = dict(declared)
        self._given: set[str] = set()  # the keys of _config that a component has not put there itself
        self._facts: dict[str, Any] = {}
        self._sources: dict[StreamId, list[str]] = {}
        self._metrics = Registry()

    def _update(self, request: Mapping[str, Any]) -> None:
        self._facts.update(request)
        self._facts.update((key, request.get(key)) for key in ("paused", "activated", "instances"))
        config = _config.merged(self._declared, request.get("config") or {})
        config[api_constants.TOPOLOGY_NAME] = self.get_topology_name()
        for key in self._given - config.keys():
            self._config.pop(key, None)
        self._config.update(config)
        self._given = set(config)

    def get_topology_name(self) -> str:
        return str(self._facts.get("topology", ""))

    def get_component_id(self) -> str:
        return str(self._facts.get("component", ""))

    def get_task_id(self) -> int:
        """Gives the instance's number within its component, from 0."""
        return int(self._facts.get("index", 0))

    def get_parallelism(self) -> int:
        return int(self._facts.get("parallelism", 1))

    def get_cluster_config(self) -> dict[str, Any]:
        return self._config

    def get_activation_time(self) -> datetime | None:
        """Gives the time at which the topology was first activated, if it has been."""
        return self._facts.get("activated")

    def get_this_sources(self) -> dict[StreamId, list[str]]:
        """Gives a bolt's inputs, with the fields of each."""
        return self._sources

    def get_component_tasks(self, component_id: str) -> list[int]:
        """Gives the instances of this component, or of one that reads a direct stream of it."""
        if component_id == self.get_component_id():
            return list(range(self.get_parallelism()))
        if component_id not in self._receivers:
            raise KeyError(f"{component_id!r} is not known to read a direct stream of this; use get_stream_tasks")
        return self.get_stream_tasks(self._receivers[component_id])

    def get_stream_tasks(self, stream: str = "default") -> list[int]:
        """Gives the instances that an emit on one of this component's direct streams can name."""
        if stream not in self._streams:
            raise KeyError(f"there is no stream {stream!r} among the outputs {list(self._streams)}")
        instances = self._facts.get("instances")
        return list(range(instances[self._streams.index(stream)] if instances else 0))

    def register_metric(self, name: str, metric: IMetric, time_bucket_in_sec: float = 0, help: str = "") -> None:
        """Publishes a metric. Counts are running totals; any other is read and reset once in each bucket."""
        self._metrics.add(name, metric, time_bucket_in_sec, help)

    def get_metrics_collector(self) -> TopologyContext:
        """Gives what has `register_metric`, which in heronpy is an object of its own."""
        return self
