"""Gives the word count something to react to: input that arrives at a set rate, and work that takes a set time.

A real topology gets both from the world, and needs none of this.
"""

from __future__ import annotations

import re
import time
from argparse import ArgumentTypeError
from collections.abc import Iterator
from datetime import datetime, timedelta, timezone
from functools import cached_property
from itertools import count
from typing import Any

from egret import Backlog, Idle, ReplayableSpout, TopologyContext
from egret.spout import Read

SPLITS = 4
WORDS_PER_SENTENCE = 10

_UNITS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}
_PART = rf"(\d+\.?\d*|\.\d+)({'|'.join(_UNITS)})"


def duration(text: str) -> float:
    """Reads a time such as 1ms or 1m30s, as seconds."""
    if not re.fullmatch(f"0|({_PART})+", text.strip()):
        raise ArgumentTypeError(f"{text!r} is not a time such as 20s or 1.5ms")
    return sum(float(number) * _UNITS[unit] for number, unit in re.findall(_PART, text))


class Rate:
    """Lines offered each second from the topology's first activation on, such as "50" or "50,20s=400,1m=50"."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.steps: list[tuple[float, float, float]] = []  # from when, how many a second, and how many before then
        for part in text.split(","):
            when, timed, number = part.rpartition("=")
            if bool(timed) != bool(self.steps):
                raise ArgumentTypeError("write a rate and then any steps as TIME=RATE, such as 50,20s=400")
            at, per_second = duration(when) if timed else 0.0, float(number)
            if per_second != 0 and not 1e-3 <= per_second <= 1e9:
                raise ArgumentTypeError(f"{number!r} is not from 0.001 to 1e9 lines a second, or 0 for unlimited")
            if self.steps and (at <= self.steps[-1][0] or self.steps[-1][1] == 0):
                raise ArgumentTypeError("each step must be later than the one before, and none can follow a rate of 0")
            self.steps.append((at, per_second, self.offered(at) if self.steps else 0))
        self.limited = self.steps[0][1] > 0
        self.opens = self.limited and self.steps[-1][1] == 0

    def offered(self, seconds: float) -> float:
        at, per_second, before = max((step for step in self.steps if step[0] <= seconds), default=self.steps[0])
        return before + per_second * (seconds - at)

    def time_of(self, lines: float) -> timedelta:
        at, per_second, before = max(step for step in self.steps if step[2] <= lines)
        return timedelta(seconds=at + (lines - before) / per_second)


class Cost:
    """Time that a bolt spends waiting for each tuple. A sleep that ran long is taken off the next ones."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.overslept = 0.0

    def pay(self) -> None:
        start, owed = time.monotonic(), self.seconds - self.overslept
        if owed > 0:
            time.sleep(owed)
        self.overslept = min(time.monotonic() - start - owed, 0.005)


def text(vocabulary: int) -> list[str]:
    """Gives the Go example's sentences: word k is "w" and the kth value of splitmix64, modulo the vocabulary."""

    def word(k: int) -> str:
        z = (1 + k * 0x9E3779B97F4A7C15) % 2**64
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        return f"w{(z ^ z >> 31) % vocabulary}"

    starts = range(1, max(65_536, vocabulary // 2) * WORDS_PER_SENTENCE, WORDS_PER_SENTENCE)
    return [" ".join(map(word, range(start, start + WORDS_PER_SENTENCE))) for start in starts]


class Sentences(ReplayableSpout):
    """Deals `text` to its splits in turn, for ever. A position counts the sentences read from its split."""

    outputs = ["sentence"]

    def __init__(self, vocabulary: int, rate: Rate) -> None:
        self.vocabulary = vocabulary
        self.rate = rate

    @cached_property
    def text(self) -> list[str]:
        return text(self.vocabulary)

    def splits(self) -> list[str]:
        return [str(split) for split in range(SPLITS)]

    def read(self, split: str, position: int | None) -> Iterator[Read]:
        text, first = self.text, int(split)
        for read in count(position or 0):
            yield [text[(first + read * SPLITS) % len(text)]], read + 1


class PacedSentences(Sentences):
    """What is due depends on the clock and the position alone, so a move or a restore does not change it."""

    def initialize(self, config: dict[str, Any], context: TopologyContext) -> None:
        self.context = context

    def due(self, split: str, read: int) -> datetime | None:
        start = self.context.get_activation_time()
        return start and start + self.rate.time_of(int(split) + read * SPLITS)

    def read(self, split: str, position: int | None) -> Iterator[Read]:
        for read, record in enumerate(super().read(split, position), position or 0):
            while (due := self.due(split, read)) is None or due > datetime.now(timezone.utc):
                yield Idle(due)
            yield record

    def backlog(self, split: str, position: int | None) -> Backlog:
        start, now = self.context.get_activation_time(), datetime.now(timezone.utc)
        due = self.due(split, position or 0)
        if start is None or due is None or due > now:
            return Backlog()
        offered = int((self.rate.offered((now - start).total_seconds()) - int(split)) // SPLITS) + 1
        return Backlog(max(offered - (position or 0), 1), now - due)
