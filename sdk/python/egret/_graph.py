"""Checks a script's components and connects them: as a description for Egret, and as a blueprint for an instance."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from . import _config
from ._blueprint import Blueprint
from ._routes import Chosen, Keyed, Route
from .bolt import Bolt
from .component import ComponentSpec, GlobalStreamId
from .connectors import Connector, Sink
from .state import StatefulComponent
from .stream import DEFAULT, Grouping, Stream, streams_of
from .window import WindowBolt


@dataclass
class _Edge:
    sender: str
    stream: str
    receiver: str
    grouping: Grouping
    route: Route | None = None  # which has taken the place of the script's own stream and grouping


def _is(spec: ComponentSpec, kind: type[Any]) -> bool:
    return issubclass(spec.what, kind) if isinstance(spec.what, type) else isinstance(spec.what, kind)


def is_bolt(spec: ComponentSpec) -> bool:
    return _is(spec, Bolt) or _is(spec, Sink)


def _present(**keys: Any) -> dict[str, Any]:
    return {key: value for key, value in keys.items() if value}


class Graph:
    def __init__(self, specs: Mapping[str, ComponentSpec], config: Mapping[str, Any]) -> None:
        self._specs = specs
        self._config = config
        self._edges = [edge for name in specs for edge in self._inputs(name)]

    def _inputs(self, name: str) -> list[_Edge]:
        spec = self._specs[name]
        edges = list(self._declared_inputs(name))
        if is_bolt(spec) != bool(edges):
            raise ValueError(f"the spout {name!r} cannot have inputs" if edges else f"the bolt {name!r} needs inputs")
        keyed = any(edge.grouping.kind == "FIELDS" for edge in edges)
        for edge in edges:
            self._route(edge, keyed)
        if _is(spec, StatefulComponent) and edges and not any(edge.grouping.kind == "FIELDS" for edge in edges):
            raise ValueError(f"{name!r} has state, which is kept by key, so it needs Grouping.fields or GLOBAL")
        return edges

    def _declared_inputs(self, name: str) -> Iterator[_Edge]:
        inputs: Any = self._specs[name].inputs
        if isinstance(inputs, (ComponentSpec, GlobalStreamId, str)):
            inputs = [inputs]
        for source, grouping in (
            inputs.items() if isinstance(inputs, Mapping) else ((i, Grouping.SHUFFLE) for i in inputs)
        ):
            component, stream = source if isinstance(source, GlobalStreamId) else (source, DEFAULT)
            sender = component.name if isinstance(component, ComponentSpec) else component
            if not isinstance(sender, str) or sender not in self._specs:
                raise ValueError(f"{name!r} reads {sender!r}, which is not among the components {list(self._specs)}")
            if not isinstance(grouping, Grouping):
                raise TypeError(f"{name!r} needs a Grouping for {sender!r}, such as Grouping.SHUFFLE, not {grouping!r}")
            yield _Edge(sender, stream, name, grouping)

    def _route(self, edge: _Edge, keyed: bool) -> None:
        """Gives an edge a route if the engine cannot group it as the receiver needs."""
        receiver, kind = self._specs[edge.receiver], edge.grouping.kind
        windows = _is(receiver, WindowBolt)
        if windows and kind not in ("FIELDS", "GLOBAL", "SHUFFLE", "LOCAL_OR_SHUFFLE"):
            raise ValueError(f"{edge.receiver!r} keeps its windows by key, so it cannot have the grouping {kind}")
        needs_key = kind != "FIELDS" if windows else kind == "GLOBAL" and _is(receiver, StatefulComponent) and not keyed
        if not needs_key and edge.grouping.chooser is None:
            return
        source, hidden = self._stream(edge), f"{edge.stream}.to.{edge.receiver}"
        if edge.grouping.chooser is not None:
            edge.route = Chosen(source, hidden, edge.grouping.chooser)
        else:
            edge.route = Keyed(source, hidden, spread=kind != "GLOBAL")
        edge.stream, edge.grouping = hidden, edge.route.grouping

    def _stream(self, edge: _Edge) -> Stream:
        sender = self._specs[edge.sender]
        if isinstance(sender.what, Connector):
            raise ValueError(
                f"{edge.receiver!r} cannot read the connector {edge.sender!r} with the grouping {edge.grouping.kind}; "
                "use Grouping.fields, or put a bolt between them"
            )
        streams: Sequence[Stream] = streams_of(sender.what(**sender.parameters).outputs, sender.optional_outputs)
        for stream in streams:
            if stream.stream_id == edge.stream and not stream.direct:
                return stream
        names = [stream.stream_id for stream in streams if not stream.direct]
        raise ValueError(f"{edge.receiver!r} reads the stream {edge.stream!r}, but {edge.sender!r} offers {names}")

    def blueprint(self, name: str) -> Blueprint:
        spec = self._specs.get(name)
        if spec is None or isinstance(spec.what, Connector):
            raise ValueError(f"the script has no component {name!r} this time; it must always build the same topology")
        outgoing = [edge for edge in self._edges if edge.sender == name]
        return Blueprint(
            spec.what(**spec.parameters),
            config={**self._config, **spec.config},
            optional_outputs=spec.optional_outputs,
            routes_out=[edge.route for edge in outgoing if edge.route],
            routes_in={(e.sender, e.stream): e.route for e in self._edges if e.receiver == name and e.route},
            receivers={edge.receiver: edge.stream for edge in outgoing if edge.grouping == Grouping.DIRECT},
        )

    def describe(self) -> dict[str, Any]:
        """Gives its part of the topology in the format of Egret's YAML files."""
        return {
            "config": _config.for_engine(self._config),
            "spouts": [self._component(name) for name, spec in self._specs.items() if not is_bolt(spec)],
            "bolts": [self._component(name) for name, spec in self._specs.items() if is_bolt(spec)],
            "streams": [
                {
                    "from": edge.sender,
                    "to": edge.receiver,
                    "grouping": _present(type=edge.grouping.kind, args=list(edge.grouping.keys), streamId=edge.stream),
                }
                for edge in self._edges
            ],
        }

    def _component(self, name: str) -> dict[str, Any]:
        spec = self._specs[name]
        what = describe_connector(spec.what) if isinstance(spec.what, Connector) else {"className": name}
        return {"id": name, **what, "parallelism": spec.par} | _present(
            config=_config.for_engine(spec.config),
            keyGroups=spec.key_groups,
            resources=_present(cpu=spec.cpu, memory=spec.memory),
            onError=_present(retries=spec.retries, deadLetter=spec.dead_letter),
        )


def describe_connector(connector: Connector) -> dict[str, Any]:
    return _present(connector=connector.connector, parameters=connector.parameters)
