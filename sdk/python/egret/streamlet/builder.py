"""Turns streamlets into a topology."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import count
from typing import Any, Callable, NoReturn

from ..api_constants import TOPOLOGY_RELIABILITY_MODE, TopologyReliabilityMode
from ..component import ComponentSpec, GlobalStreamId
from ..connectors import Connector, FileSink, KafkaSink, Source
from ..spout import ReplayableSpout, Spout
from ..topology import TopologyBuilder
from ._links import Wiring
from ._steps import Generate
from .operators import Generator
from .streamlet import Node, Streamlet


class Config:
    ATMOST_ONCE = TopologyReliabilityMode.ATMOST_ONCE
    ATLEAST_ONCE = TopologyReliabilityMode.ATLEAST_ONCE
    EFFECTIVELY_ONCE = TopologyReliabilityMode.EFFECTIVELY_ONCE

    def __init__(self, config: Mapping[str, Any] | None = None) -> None:
        self._config = dict(config or {})
        self._dead_letters: FileSink | KafkaSink | None = None

    def set_delivery_semantics(self, semantics: str) -> None:
        self._config[TOPOLOGY_RELIABILITY_MODE] = semantics

    def set_user_config(self, key: str, value: Any) -> None:
        self._config[key] = value

    def set_dead_letters(self, sink: FileSink | KafkaSink) -> None:
        self._dead_letters = sink


class Builder:
    def __init__(self) -> None:
        self._nodes: list[Node] = []  # each after its parents

    def new_source(
        self, source: Generator | Callable[[], Any] | Source | type[Spout | ReplayableSpout], **parameters: Any
    ) -> Streamlet[Any]:
        """Starts from a generator, a function like its `get`, a built-in source, or a spout's class and arguments.

        A tuple of the last two becomes its one value, or else a dict by field name.
        """
        if isinstance(source, Source) or (isinstance(source, type) and issubclass(source, (Spout, ReplayableSpout))):
            return Streamlet(self._nodes, Node("source", source, parameters, foreign=True))
        if isinstance(source, type) or not (isinstance(source, Generator) or callable(source)):
            raise TypeError(f"{source!r} is no Generator instance, function, built-in source or spout class")
        return Streamlet(self._nodes, Node("generator", Generate, {"source": source}))

    def build(self, name: str, config: Config | None = None) -> TopologyBuilder:
        """Gives the topology, to which files and further components can be added."""
        topology = TopologyBuilder(name)
        if config:
            topology.set_config(config._config)
            if config._dead_letters:
                topology.set_dead_letters(config._dead_letters)
        names = self._names()
        links = [(parent, f"{names[node]}.{i}", node) for node in self._nodes for i, parent in enumerate(node.parents)]
        for node in self._nodes:
            incoming = [(parent, stream) for parent, stream, child in links if child is node]
            inputs = {
                GlobalStreamId(names[parent], "default" if parent.foreign else stream): node.shape.grouping
                for parent, stream in incoming
            }
            parameters = dict(node.arguments)
            if not node.foreign and not isinstance(node.what, Connector):
                parameters["wiring"] = Wiring(
                    outputs={stream: child.shape for parent, stream, child in links if parent is node},
                    inputs=[stream for _, stream in incoming],
                    foreign=frozenset(names[parent] for parent in node.parents if parent.foreign),
                )
            topology.add_spec(
                ComponentSpec(names[node], node.what, inputs, node.partitions, parameters=parameters, **node.options)
            )
        return topology

    def _names(self) -> dict[Node, str]:
        names = {node: node.name for node in self._nodes if node.name}
        for node in self._nodes:
            if node not in names:
                candidates = (f"{node.kind}-{i}" for i in count(1))
                names[node] = next(name for name in candidates if name not in names.values())
        return names


class Runner:
    def run(self, name: str, config: Config | None, builder: Builder) -> NoReturn:
        """Does what `TopologyBuilder.build_and_submit` does."""
        builder.build(name, config).build_and_submit()
