"""Answers a bolt's requests."""

from __future__ import annotations

import math
import time
from collections.abc import Iterable, Mapping
from datetime import timedelta
from itertools import repeat
from operator import length_hint
from typing import Any, NamedTuple

from . import _columns, _shards
from ._blueprint import Blueprint
from ._caller import Caller
from ._channel import Message, Send
from ._runner import Runner, overrides
from ._shards import Journal, Shards
from .api_constants import TOPOLOGY_TICK_TUPLE_FREQ_SECS
from .bolt import TICK, Bolt
from .context import StreamId
from .state import State, StatefulComponent
from .window import WindowBolt

# A topology in YAML or Go gives its configuration only after hello, in which a tick must be asked for. A bolt that
# may find its interval there asks for this one, and passes over the ticks that come too soon.
_POLL_SECONDS = 0.1


class _Input(NamedTuple):
    component: str
    stream: str
    fields: list[str]


class BoltRunner(Runner):
    kind = "bolt"
    component: Bolt

    def __init__(self, blueprint: Blueprint, send: Send) -> None:
        super().__init__(blueprint, send)
        self.inputs: list[_Input] = []
        self.shards: Shards | None = None
        self.polls = self._tick_seconds(blueprint.config) is None
        self.last_tick = time.monotonic()
        self.caller = Caller(self.component, self.outbox)

    def _tick_seconds(self, config: Mapping[str, Any]) -> float | None:
        seconds = self.component.tick_interval
        if not isinstance(self.component, WindowBolt):
            seconds = config.get(TOPOLOGY_TICK_TUPLE_FREQ_SECS, seconds)
        if seconds is not None and not 0 < float(seconds) < math.inf:
            raise ValueError(f"the tick interval must be a number of seconds above 0, not {seconds!r}")
        return None if seconds is None else float(seconds)

    def describe(self) -> Message:
        bolt, description = self.component, super().describe()
        # A flush may change any key group, so every checkpoint of a bolt that takes them has to save all.
        description["flush"] = overrides(bolt, Bolt, "process_flush") or overrides(bolt, Bolt, "process_end")
        if isinstance(bolt, StatefulComponent):
            description["state"] = _shards.FORMAT
            description["flush"] |= overrides(bolt, StatefulComponent, "pre_save")
        if overrides(bolt, Bolt, "process_tick"):
            description["tick"] = timedelta(seconds=self._tick_seconds(self.blueprint.config) or _POLL_SECONDS)
        return description

    def on_open(self, request: Message) -> None:
        bolt = self.component
        bolt._replayed = request.get("replayed", False)
        self.context._update(request)
        self.inputs = [self._input(given) for given in request.get("inputs") or ()]
        self.context._sources = {StreamId(i.stream, i.component): i.fields for i in self.inputs}
        if isinstance(bolt, WindowBolt):
            bolt._configure(self.context.get_cluster_config())
        if isinstance(bolt, StatefulComponent):
            self.shards = Shards(bolt, request.get("key_groups", 0))
            bolt.init_state(self.shards)
        self.initialize()
        self._check_state("use another name")

    def _check_state(self, advice: str = "to empty it, call self.state.clear()") -> None:
        bolt = self.component
        if isinstance(bolt, StatefulComponent) and bolt.state is not self.shards:
            raise TypeError(f"{type(bolt).__name__} has set self.state, which Egret sets; {advice}")

    def _input(self, given: Message) -> _Input:
        route = self.blueprint.routes_in.get((given["component"], given["stream"]))
        if route:
            return _Input(given["component"], route.source.stream_id, route.source.fields)
        return _Input(given["component"], given["stream"], given.get("fields") or [])

    def on_process(self, request: Message) -> Message:
        began = time.perf_counter()
        n, traced = request["n"], request.get("trace", False)
        source = self.inputs[request.get("input", 0)]
        columns = list(map(iter, _columns.decode(request.get("tuples", b""), n)[: len(source.fields)]))
        rows: Iterable[tuple[Any, ...]] = zip(*columns) if columns else repeat((), n)
        unread = columns[0] if columns else rows
        if traced:
            rows = self.outbox.tracing(rows)
        states = self._states(request)
        try:
            try:
                self.caller.call((request.get("id") or None, source.component, source.stream), rows, states)
            except Exception:
                failed_at = n - length_hint(unread) - 1
                if not request.get("tentative"):
                    self.outbox.send(self.send, self.context, traced)
                self.failed_at = failed_at
                raise
            self.outbox.send(self.send, self.context, traced)
        except Exception:
            self.outbox.clear()
            if states and isinstance(states[0], Journal):
                states[0].undo()
            raise
        finally:
            if self.shards is not None:
                self.shards.widen()
        return {"took": timedelta(seconds=time.perf_counter() - began)}

    def _states(self, request: Message) -> list[State]:
        """Gives the state for each tuple, if they have any of their own."""
        if self.shards is None:
            return []
        if not request.get("groups"):
            self.shards.writable = False
            return []
        by_group = self.shards.by_group
        groups = _columns.unpack_numbers("H", request["groups"], request["n"])
        # A window's process cannot fail halfway, and to copy its tuples for each new one would take quadratic time.
        if request.get("tentative") and not isinstance(self.component, WindowBolt):
            return [Journal(by_group[groups[0]])]
        return [by_group[group] for group in groups]

    def on_tick(self, request: Message) -> None:
        if self.polls:
            seconds, now = self._tick_seconds(self.context.get_cluster_config()), time.monotonic()
            if seconds is None or (now - self.last_tick < seconds - _POLL_SECONDS / 2 and not request.get("ended")):
                return
            self.last_tick = now
        self.component.process_tick(TICK)
        self._check_state()
        self.outbox.send(self.send, self.context)

    def on_flush(self, request: Message) -> None:
        if request.get("ended"):
            self.component.process_end()
        self.component.process_flush()
        if isinstance(self.component, StatefulComponent):
            self.component.pre_save(None)
        self._check_state()
        self.outbox.send(self.send, self.context)

    def _held(self) -> Shards:
        if self.shards is None:
            raise TypeError(f"{type(self.component).__name__} is no StatefulComponent, so it has no key groups")
        return self.shards

    def on_save(self, request: Message) -> Message:
        return {"state": self._held().save(request.get("group", 0))}

    def on_load(self, request: Message) -> None:
        self._held().load(request.get("group", 0), request.get("state") or b"")

    def on_drop(self, request: Message) -> None:
        self._held().load(request.get("group", 0), b"")

    def on_metrics(self, request: Message) -> Message:
        return {**super().on_metrics(request), "keys": len(self.shards or ())}
