"""What spouts and bolts have in common, and their place in a topology."""

from __future__ import annotations

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, Union

from .context import TopologyContext
from .stream import DEFAULT, Grouping, Stream

if TYPE_CHECKING:
    from ._outbox import Outbox
    from .connectors import Connector

_LEVELS = {"trace": logging.DEBUG, "debug": logging.DEBUG, "info": logging.INFO, "warn": logging.WARNING}
_LEVELS.update(warning=logging.WARNING, error=logging.ERROR)


class Component:
    """A component is also made, and not initialized, when its topology is built. So keep `__init__` light."""

    outputs: Sequence[str | Stream] = ()
    """The fields of the default stream, and any other streams."""

    logger = logging.getLogger("egret")
    _outbox: Outbox

    def initialize(self, config: dict[str, Any], context: TopologyContext) -> None:
        """Is called once, before any work."""

    def close(self) -> None:
        """Is called when the instance stops in good order, and so not after a crash."""

    def log(self, message: object, level: str | None = None) -> None:
        """Writes to the instance's log, as do `self.logger` and `print`."""
        if level is not None and level not in _LEVELS:
            raise ValueError(f"the level {level!r} is none of {', '.join(_LEVELS)}")
        self.logger.log(_LEVELS[level or "info"], "%s", message)

    @classmethod
    def spec(
        cls,
        name: str | None = None,
        inputs: Inputs | None = None,
        par: int = 1,
        config: Mapping[str, Any] | None = None,
        optional_outputs: Sequence[str | Stream] | None = None,
        **options: Any,
    ) -> ComponentSpec:
        """Places this class in a topology. The options are the further fields of `ComponentSpec`."""
        return ComponentSpec(name, cls, inputs or {}, par, config or {}, optional_outputs or (), **options)


@dataclass(eq=False)
class ComponentSpec:
    """A component of a topology. As an input it stands for its default stream, and `spec["name"]` for another."""

    name: str | None
    what: type[Component] | Connector
    inputs: Inputs = field(default_factory=dict)
    par: int = 1
    config: Mapping[str, Any] = field(default_factory=dict)
    optional_outputs: Sequence[str | Stream] = ()
    parameters: Mapping[str, Any] = field(default_factory=dict)
    """Arguments for the class, which may be any objects."""
    key_groups: int | None = None
    cpu: float | None = None
    memory: int | str | None = None
    """For each instance: bytes, or a size such as "256MiB"."""
    retries: int = 0
    """Further tries for a tuple whose `process` raises."""
    dead_letter: bool = False
    """Whether such a tuple then becomes a dead letter, in place of causing a restore."""

    def __getitem__(self, stream_id: str) -> GlobalStreamId:
        return GlobalStreamId(self, stream_id)


class GlobalStreamId(NamedTuple):
    componentId: ComponentSpec | str
    streamId: str = DEFAULT


Source = Union[ComponentSpec, GlobalStreamId, str]
# The key is a Source; a Mapping's key is invariant, so naming that would refuse a dict of specs alone.
Inputs = Union[Mapping[Any, Grouping], Sequence[Source]]
