"""State that is checkpointed, and moves with its keys when a bolt is resized."""

from __future__ import annotations

from collections.abc import MutableMapping
from typing import Any


class State(MutableMapping[Any, Any]):
    """A dict, with heronpy's methods too. Its keys and values may be anything that pickle takes."""

    __slots__ = ()

    def put(self, key: Any, value: Any) -> None:
        self[key] = value

    def enumerate(self) -> list[tuple[Any, Any]]:
        """Gives each key with its value."""
        return [item for group in self.groups() for item in group.items()]

    def groups(self) -> list[State]:
        """Gives the key groups that are in view. A tick can add a key only to one of these."""
        return [self]


class StatefulComponent:
    """Gives a bolt `self.state`. The bolt needs an input that is grouped by fields, or a global one.

    In `process`, the state is that of the tuple's key group, which it shares with some other keys. So store values
    under the tuple's key. In ticks and flushes it is all that the instance holds.
    """

    state: State

    def init_state(self, state: State) -> None:
        """Gets an object that always stands for `self.state`. It is still empty, as key groups arrive later."""

    def pre_save(self, checkpoint_id: None) -> None:
        """Is called before each checkpoint and change of plan."""
