"""Bolts that get their tuples a window at a time, by the wall clock."""

from __future__ import annotations

import math
import time
from collections.abc import Mapping
from typing import Any, NamedTuple, final

from .bolt import Bolt, Tuple
from .state import StatefulComponent

_NANOSECONDS = 10**9


class WindowContext(NamedTuple):
    """A window runs from `start` to just before `end`, in Unix seconds."""

    start: float
    end: float


class _Pane(NamedTuple):
    """The state's key for tuples that are still owed to the same windows, given by their ends in nanoseconds.

    As the key itself says which windows have had the tuples, a move or a restore neither repeats nor skips one.
    """

    next_end: int
    last_end: int


class WindowBolt(Bolt, StatefulComponent):
    """Its tuples are state, and are acked as they come. Windows are aligned to the Unix epoch."""

    window_duration: float | None = None
    tick_interval = 0.05

    _size: int
    _slide: int
    _next_look = 0

    def processWindow(self, window_info: WindowContext, tuples: list[Tuple]) -> None:
        """Is called as each window closes, unless it is empty. Tuples of one key are in their order of arrival."""
        raise NotImplementedError(f"{type(self).__name__} needs a method processWindow(self, window_info, tuples)")

    def _configure(self, config: Mapping[str, Any]) -> None:
        raise NotImplementedError

    def _length(self, config: Mapping[str, Any], key: str, default: float | None) -> int:
        seconds = config.get(key, default)
        try:
            if 0.001 <= float(seconds) < math.inf:
                return round(float(seconds) * _NANOSECONDS)
        except (TypeError, ValueError):
            pass
        raise ValueError(f"{type(self).__name__} needs at least 0.001 seconds in the config's {key}, not {seconds!r}")

    @final
    def process(self, tup: Tuple) -> None:
        now, slide = time.time_ns(), self._slide
        pane = _Pane(now - now % slide + slide, (now + self._size) // slide * slide)
        self.state.setdefault(pane, []).append(tup if tup.id is None else tup._replace(id=None))
        self.ack(tup)

    def process_tick(self, tup: Tuple) -> None:
        now = time.time_ns()
        if now >= self._next_look:
            # A key group may arrive with a window that is overdue, so it is not enough to look at each boundary.
            self._next_look = min(now - now % self._slide + self._slide, now + _NANOSECONDS)
            self._close_until(now)

    def process_end(self) -> None:
        self._close_until(math.inf)

    def _close_until(self, now: float) -> None:
        while True:
            panes = [(key, group) for group in self.state.groups() for key in group if isinstance(key, _Pane)]
            end = min((pane.next_end for pane, _ in panes), default=None)
            if end is None or end > now:
                return
            tuples: list[Tuple] = []
            for pane, group in sorted((p for p in panes if p[0].next_end == end), key=lambda p: p[0]):
                held = group.pop(pane)
                tuples += held
                if end + self._slide <= pane.last_end:
                    owed = _Pane(end + self._slide, pane.last_end)
                    group[owed] = held + group.get(owed, [])
            self.processWindow(WindowContext((end - self._size) / _NANOSECONDS, end / _NANOSECONDS), tuples)


class SlidingWindowBolt(WindowBolt):
    """Set the seconds in the configuration, or as the attributes `window_duration` and `slide_interval`."""

    WINDOW_DURATION_SECS = "slidingwindowbolt_duration_secs"
    WINDOW_SLIDEINTERVAL_SECS = "slidingwindowbolt_slideinterval_secs"

    slide_interval: float | None = None

    def _configure(self, config: Mapping[str, Any]) -> None:
        self._size = self._length(config, self.WINDOW_DURATION_SECS, self.window_duration)
        self.window_duration = self._size / _NANOSECONDS
        self._slide = self._length(config, self.WINDOW_SLIDEINTERVAL_SECS, self.slide_interval or self.window_duration)
        self.slide_interval = self._slide / _NANOSECONDS
        if self._slide > self._size:
            raise ValueError(f"a window of {self.window_duration} s cannot slide by more, {self.slide_interval} s")


class TumblingWindowBolt(WindowBolt):
    """Set the seconds in the configuration, or as the attribute `window_duration`."""

    WINDOW_DURATION_SECS = "tumblingwindowbolt_duration_secs"

    def _configure(self, config: Mapping[str, Any]) -> None:
        self._size = self._slide = self._length(config, self.WINDOW_DURATION_SECS, self.window_duration)
        self.window_duration = self._size / _NANOSECONDS
