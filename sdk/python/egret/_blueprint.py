from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ._routes import Route
from .component import Component
from .stream import Stream


@dataclass
class Blueprint:
    """A component, with all that its script has said about it and the container does not know."""

    component: Component
    config: Mapping[str, Any] = field(default_factory=dict)
    optional_outputs: Sequence[str | Stream] = ()
    routes_out: Sequence[Route] = ()
    routes_in: Mapping[tuple[str, str], Route] = field(default_factory=dict)  # by sender and hidden stream
    receivers: Mapping[str, str] = field(default_factory=dict)  # the direct stream that each of them reads
