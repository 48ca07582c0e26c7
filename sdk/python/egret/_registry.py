"""Turns Heron's metrics, which are reset when read, into Prometheus's counters and gauges."""

from __future__ import annotations

import re
import time
from collections.abc import Mapping
from typing import Any

from .metrics import CountMetric, IMetric, MultiCountMetric


class _Family:
    def __init__(self, metric: IMetric, bucket: float, help: str) -> None:
        self.metric = metric
        self.help = help
        self.counts = isinstance(metric, (CountMetric, MultiCountMetric))
        self.bucket = 0 if self.counts else bucket
        self.due = 0.0
        self.series: dict[str | None, float] = {}  # by the label "key"

    def read(self, now: float) -> None:
        if now < self.due:
            return
        self.due = now + self.bucket
        value = self.metric.get_value_and_reset()
        fresh = [(str(k), v) for k, v in value.items()] if isinstance(value, Mapping) else [(None, value)]
        if not self.counts:
            self.series.clear()
        for key, number in fresh:
            if number is not None:
                self.series[key] = self.series.get(key, 0.0) + float(number)


class Registry:
    def __init__(self) -> None:
        self._families: dict[str, _Family] = {}

    def add(self, name: str, metric: IMetric, bucket: float, help: str) -> None:
        clean = re.sub(r"[^A-Za-z0-9_]", "_", name).lstrip("_")
        if not clean[:1].isalpha():
            raise ValueError(f"the name of the metric {name!r} must start with a letter")
        if clean in self._families:
            raise ValueError(f"there is a metric {clean} already")
        self._families[clean] = _Family(metric, bucket, help)

    def collect(self) -> list[dict[str, Any]]:
        now = time.monotonic()
        for name, family in self._families.items():
            try:
                family.read(now)
            except (TypeError, ValueError) as error:
                raise TypeError(f"the metric {name} must give numbers: {error}") from error
        return [
            {
                "name": name,
                "kind": "counter" if family.counts else "gauge",
                "help": family.help,
                "labels": {} if key is None else {"key": key},
                "value": value,
            }
            for name, family in self._families.items()
            for key, value in family.series.items()
        ]
