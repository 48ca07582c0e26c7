"""Streams, and the ways to spread one over a bolt's instances."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from .context import TopologyContext

DEFAULT = "default"


class Stream:
    """An output of a component. On a direct one, each emit names the instance that gets it."""

    DEFAULT_STREAM_ID = DEFAULT

    def __init__(self, fields: Sequence[str], name: str = DEFAULT, direct: bool = False) -> None:
        if isinstance(fields, str) or not fields or not all(isinstance(field, str) for field in fields):
            raise ValueError(f"the stream {name!r} needs a list of field names, such as ['word'], not {fields!r}")
        if len(set(fields)) < len(fields):
            raise ValueError(f"the stream {name!r} has a field twice: {fields!r}")
        self.fields = list(fields)
        self.stream_id = name
        self.direct = direct


def streams_of(*lists: Sequence[str | Stream]) -> list[Stream]:
    """Reads a component's `outputs`, in which plain names are the fields of the default stream."""
    for given in lists:
        if not isinstance(given, (list, tuple)):
            raise TypeError(f"outputs must be a list, such as ['word'], not {given!r}")
    outputs = [output for given in lists for output in given]
    fields = [output for output in outputs if not isinstance(output, Stream)]
    streams = [Stream(fields)] if fields else []
    streams += [output for output in outputs if isinstance(output, Stream)]
    names = [stream.stream_id for stream in streams]
    if len(set(names)) < len(names):
        raise ValueError(f"outputs has a stream twice: {names}")
    return streams


class ICustomGrouping(ABC):
    """Chooses the instances that get each tuple. It runs in the sender."""

    @abstractmethod
    def prepare(self, context: TopologyContext, component: str, stream: str, target_tasks: list[int]) -> None:
        """Is called before the first tuple, and again whenever the receiver has been resized."""

    @abstractmethod
    def choose_tasks(self, values: list[Any]) -> Iterable[int]:
        """Gives any number of the target tasks."""


@dataclass(frozen=True)
class Grouping:
    """How a bolt's instances share an input: one of the constants, `fields` or `custom`."""

    kind: str
    keys: tuple[str, ...] = ()
    chooser: ICustomGrouping | None = None

    SHUFFLE: ClassVar[Grouping]
    LOCAL_OR_SHUFFLE: ClassVar[Grouping]
    NONE: ClassVar[Grouping]
    ALL: ClassVar[Grouping]
    GLOBAL: ClassVar[Grouping]
    LOWEST: ClassVar[Grouping]
    DIRECT: ClassVar[Grouping]

    @classmethod
    def fields(cls, *fields: str | Sequence[str]) -> Grouping:
        """Tuples that agree in these fields go to one instance, and to one key group of its state."""
        keys = tuple(key for field in fields for key in ([field] if isinstance(field, str) else field))
        if not keys:
            raise ValueError("Grouping.fields needs the name of at least one field")
        return cls("FIELDS", keys)

    @classmethod
    def custom(cls, chooser: ICustomGrouping) -> Grouping:
        if isinstance(chooser, type) or not hasattr(chooser, "choose_tasks"):
            raise TypeError(f"Grouping.custom takes an instance of an ICustomGrouping, not {chooser!r}")
        return cls("CUSTOM", chooser=chooser)


Grouping.SHUFFLE = Grouping.NONE = Grouping("SHUFFLE")
Grouping.LOCAL_OR_SHUFFLE = Grouping("LOCAL_OR_SHUFFLE")
Grouping.ALL = Grouping("ALL")
Grouping.GLOBAL = Grouping.LOWEST = Grouping("GLOBAL")
Grouping.DIRECT = Grouping("DIRECT")
