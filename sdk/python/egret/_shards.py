"""The forms that a bolt's `self.state` takes: one key group, one that can be put back, and all of them."""

from __future__ import annotations

import pickle
from collections.abc import Iterator
from typing import Any

from .state import State, StatefulComponent

FORMAT = "pickle-1"

_PICKLE_PROTOCOL = 5  # fixed, so that nodes with different Pythons can exchange state


class Shard(dict[Any, Any], State):
    """One key group. It is a real dict, so that a bolt's use of it runs no Python code."""

    __slots__ = ()
    put = dict.__setitem__  # type: ignore[assignment]


class Journal(State):
    """A key group that can be put back. It copies each value when first touched, as that may then change in place."""

    def __init__(self, shard: Shard) -> None:
        self._shard = shard
        self._before: dict[Any, bytes | None] = {}

    def _touch(self, key: Any) -> None:
        if key not in self._before:
            self._before[key] = pickle.dumps(self._shard[key], _PICKLE_PROTOCOL) if key in self._shard else None

    def undo(self) -> None:
        for key, value in self._before.items():
            if value is None:
                self._shard.pop(key, None)
            else:
                self._shard[key] = pickle.loads(value)

    def __getitem__(self, key: Any) -> Any:
        self._touch(key)
        return self._shard[key]

    def __setitem__(self, key: Any, value: Any) -> None:
        self._touch(key)
        self._shard[key] = value

    def __delitem__(self, key: Any) -> None:
        self._touch(key)
        del self._shard[key]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._shard)

    def __len__(self) -> int:
        return len(self._shard)


class Shards(State):
    """All of an instance's key groups. While its owner's `state` is one group, it stands for that group."""

    def __init__(self, owner: StatefulComponent, key_groups: int) -> None:
        self.by_group = [Shard() for _ in range(key_groups)]
        self.writable = True
        self._owner = owner
        self._index: dict[Any, Shard | None] | None = None  # built on demand; None for a key in several groups
        self.widen()

    def widen(self) -> None:
        """Puts all groups in view again, after any of them may have changed."""
        self._owner.state = self
        self._index = None
        self.writable = True

    def save(self, group: int) -> bytes:
        shard = self.by_group[group]
        return pickle.dumps(dict(shard), _PICKLE_PROTOCOL) if shard else b""

    def load(self, group: int, data: bytes) -> None:
        self.by_group[group] = Shard(pickle.loads(data) if data else ())
        self._index = None

    def groups(self) -> list[State]:
        if self._owner.state is not self:
            return [self._owner.state]
        self._index = None  # the caller may add keys
        return [shard for shard in self.by_group if shard]

    def _holder(self, key: Any) -> State | None:
        if self._owner.state is not self:
            return self._owner.state
        if self._index is None:
            self._index = {}
            for shard in self.by_group:
                for held in shard:
                    self._index[held] = None if held in self._index else shard
        if key in self._index and self._index[key] is None:
            raise LookupError(f"several key groups have the key {key!r}; go through state.groups()")
        return self._index.get(key)

    def _check_writable(self) -> None:
        if not self.writable:
            raise RuntimeError("this tuple's input is not grouped by fields, so it may only read the state")

    def __getitem__(self, key: Any) -> Any:
        holder = self._holder(key)
        if holder is None:
            raise KeyError(key)
        return holder[key]

    def __setitem__(self, key: Any, value: Any) -> None:
        self._check_writable()
        holder = self._holder(key)
        if holder is None:
            raise RuntimeError(
                f"the new key {key!r} belongs to no key group: state is kept by key, so add to it in process, "
                "and not in initialize, process_tick or pre_save"
            )
        holder[key] = value

    def __delitem__(self, key: Any) -> None:
        self._check_writable()
        holder = self._holder(key)
        if holder is None:
            raise KeyError(key)
        del holder[key]

    def clear(self) -> None:
        self._check_writable()
        for group in self.groups():
            group.clear()

    def __iter__(self) -> Iterator[Any]:
        return iter([key for group in self.groups() for key in group])

    def __len__(self) -> int:
        return sum(map(len, self.by_group)) if self._owner.state is self else len(self._owner.state)
