"""Calls a bolt's `process` for each tuple of a batch, in the cheapest way that the bolt cannot tell from the plain."""

from __future__ import annotations

import dis
from collections.abc import Iterable
from itertools import repeat
from typing import Any, Callable

from . import _lent_tuple, _plain_emits
from ._lent_tuple import LentTuple
from ._outbox import Outbox
from .bolt import Bolt, Tuple
from .state import State

_new_tuple: Callable[..., Tuple] = tuple.__new__  # without the Python code of a named tuple's own constructor


class Caller:
    def __init__(self, bolt: Bolt, outbox: Outbox) -> None:
        self.process: Callable[..., None] = bolt.process
        self.lends = False
        self._bolt: Any = bolt
        self._outbox = outbox
        self._emit = outbox.short_cut()
        self._judged: list[object] = []  # the methods on which the choice rests, as a bolt or its test may replace them
        if type(bolt).emit is Bolt.emit:
            bolt.emit = self._emit  # type: ignore[method-assign]

    def _choose(self) -> None:
        bolt = self._bolt
        methods = [getattr(bolt, name) for name in ("process", "emit", *_lent_tuple.READERS)]
        if methods == self._judged:
            return
        self._judged, self.process, self.lends = methods, bolt.process, False
        if _replaces_itself(bolt.process):
            return
        self.lends = _lent_tuple.suits(bolt.process)
        if bolt.emit is self._emit:
            width, values = self._outbox.plain()
            self.process = _plain_emits.bypass(bolt.process, width, values.extend)

    def call(self, origin: tuple[int | None, str, str], rows: Iterable[tuple[Any, ...]], states: list[State]) -> None:
        """The origin is the tuples' id, component and stream. There is a state for each row, or none at all."""
        self._choose()
        bolt, process = self._bolt, self.process
        if self.lends:
            lent = LentTuple(*origin)
            if states:
                for lent.values, bolt.state in zip(rows, states):
                    process(lent)
            else:
                for lent.values in rows:
                    process(lent)
            return
        tuples = map(_new_tuple, repeat(Tuple), zip(*map(repeat, origin), repeat(None), rows))
        owner = bolt if process == bolt.process else self  # the bolt may replace its own at any tuple
        if states:
            for tup, bolt.state in zip(tuples, states):
                owner.process(tup)
        else:
            for tup in tuples:
                owner.process(tup)


def _replaces_itself(process: Callable[..., None]) -> bool:
    instructions = dis.get_instructions(process) if hasattr(process, "__code__") else ()
    return any(each.opname == "STORE_ATTR" and each.argval == "process" for each in instructions)
