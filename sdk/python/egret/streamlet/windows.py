"""The windows of streamlets."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import timedelta
from typing import Any, NamedTuple


class Window(NamedTuple):
    """It runs from `start` to just before `end`, in Unix seconds."""

    start: float
    end: float


class KeyedWindow(NamedTuple):
    key: Any
    window: Window


@dataclass(frozen=True)
class WindowConfig:
    """Windows go by the wall clock, and keep their elements until they close."""

    duration: timedelta
    slide: timedelta

    def __post_init__(self) -> None:
        if not isinstance(self.duration, timedelta) or not isinstance(self.slide, timedelta):
            raise TypeError("a window's lengths must be timedeltas, such as timedelta(seconds=10)")
        if not timedelta(milliseconds=1) <= self.slide <= self.duration:
            raise ValueError(f"a window of {self.duration} must slide by 1 ms up to its length, not {self.slide}")

    @classmethod
    def create_tumbling_window(cls, window_duration: timedelta) -> WindowConfig:
        return cls(window_duration, window_duration)

    @classmethod
    def create_sliding_window(cls, window_duration: timedelta, slide_interval: timedelta) -> WindowConfig:
        return cls(window_duration, slide_interval)
