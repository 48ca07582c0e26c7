"""Answers the requests that every kind of component gets."""

from __future__ import annotations

import logging
from typing import Any

from . import global_metrics
from ._blueprint import Blueprint
from ._channel import Message, Send
from ._outbox import Outbox
from .component import Component
from .context import TopologyContext
from .stream import streams_of

VERSION = 1


def overrides(component: object, base: type[Any], method: str) -> bool:
    return getattr(type(component), method) is not getattr(base, method)


class Runner:
    """The method `on_OP` handles a request. It may send emits, and gives the keys of `done`."""

    kind: str

    def __init__(self, blueprint: Blueprint, send: Send) -> None:
        self.blueprint = blueprint
        self.send = send
        self.component: Component = blueprint.component
        declared = streams_of(self.component.outputs, blueprint.optional_outputs)
        self.outbox = self.component._outbox = Outbox(declared, blueprint.routes_out)
        self.context = TopologyContext(
            blueprint.config, [stream.stream_id for stream in self.outbox.streams], blueprint.receivers
        )
        self.initialized = False
        self.failed_at = 0  # the tuple of the current request at which it has failed, if it does

    def handle(self, request: Message) -> Message:
        self.failed_at = 0
        handler = getattr(self, f"on_{request.get('op')}", None)
        if handler is None:
            raise ValueError(f"a Python {self.kind} does not know the request {request.get('op')!r}")
        return handler(request) or {}

    def describe(self) -> Message:
        streams = [{"name": stream.stream_id, "fields": stream.fields} for stream in self.outbox.streams]
        return {"version": VERSION, "kind": self.kind, "layout": "columns", "streams": streams}

    def initialize(self) -> None:
        self.component.logger = logging.getLogger(self.context.get_component_id() or type(self.component).__name__)
        self.context.register_metric("auto_total", global_metrics.metricsContainer, help="Counts of global_metrics.")
        self.component.initialize(self.context.get_cluster_config(), self.context)
        self.initialized = True

    def on_open(self, request: Message) -> None:
        self.context._update(request)
        self.initialize()

    def on_context(self, request: Message) -> None:
        self.context._update(request)

    def on_metrics(self, request: Message) -> Message:
        return {"metrics": self.context._metrics.collect()}

    def on_close(self, request: Message) -> None:
        if self.initialized:
            self.component.close()
