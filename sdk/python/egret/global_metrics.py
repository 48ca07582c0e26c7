"""Counters that need no registering. They are the instance's own, as it has its process to itself."""

from .metrics import MultiCountMetric

metricsContainer = MultiCountMetric()


def incr(key: str, to_add: float = 1) -> None:
    """Adds to the series `auto_total{key="..."}`."""
    metricsContainer.incr(key, to_add)


safe_incr = incr
