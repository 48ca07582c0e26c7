"""Spares a bolt's `process` the call of `emit`, where its source shows that there is nothing to check.

A call of a Python function costs a fifth of what a simple bolt does for a tuple. But `self.emit([word, count])` can be
seen to give the default stream a value for each field, so it may as well extend that stream's list.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable
from types import FunctionType, MethodType
from typing import Any, Callable

from ._syntax import Method

_DIRECT = "_emit_unchecked"


def are_all(method: Method, width: int) -> bool:
    """Tells whether a method emits, and only ever a row of `width` values that is written out."""
    plain = sum(_is_plain(call, width) for call in method.calls("emit"))
    return 0 < plain == len(re.findall(r"\bemit\b", ast.unparse(method.tree)))


def _is_plain(call: ast.Call, width: int) -> bool:
    if call.keywords or len(call.args) != 1:
        return False
    row = call.args[0]
    return (
        isinstance(row, (ast.List, ast.Tuple))
        and len(row.elts) == width
        and not any(isinstance(value, ast.Starred) for value in row.elts)
    )


def bypass(method: Method, extend: Callable[[Iterable[Any]], None]) -> Callable[..., None]:
    """Gives a copy of a method that calls `extend` for `self.emit`."""
    function, code = method.function, method.function.__code__
    setattr(method.owner, _DIRECT, extend)
    renamed = code.replace(co_names=tuple(_DIRECT if name == "emit" else name for name in code.co_names))
    copy = FunctionType(renamed, function.__globals__, None, function.__defaults__, function.__closure__)
    copy.__kwdefaults__ = function.__kwdefaults__
    return MethodType(copy, method.owner)
