"""Spares a bolt's `process` the call of `emit`, where its source shows that there is nothing to check.

A call of a Python function costs a fifth of what a simple bolt does for a tuple. But `self.emit([word, count])` can be
seen to give the default stream a value for each field, so it may as well extend that stream's list.
"""

from __future__ import annotations

import ast
import inspect
import re
import textwrap
from collections.abc import Iterable
from types import CodeType, FunctionType, MethodType
from typing import Any, Callable

_DIRECT = "_emit_unchecked"


def bypass(method: Callable[..., None], width: int, extend: Callable[[Iterable[Any]], None]) -> Callable[..., None]:
    """Gives a copy of a bound method that calls `extend` for `self.emit`, or the method itself if that might differ."""
    if not isinstance(method, MethodType) or not isinstance(method.__func__, FunctionType):
        return method
    function = method.__func__
    code = function.__code__
    if not _emits_only_plainly(code, width):
        return method
    setattr(method.__self__, _DIRECT, extend)
    renamed = code.replace(co_names=tuple(_DIRECT if name == "emit" else name for name in code.co_names))
    copy = FunctionType(renamed, function.__globals__, None, function.__defaults__, function.__closure__)
    copy.__kwdefaults__ = function.__kwdefaults__
    return MethodType(copy, method.__self__)


def _emits_only_plainly(code: CodeType, width: int) -> bool:
    if "emit" not in code.co_names or code.co_argcount == 0:
        return False
    try:
        tree = ast.parse(textwrap.dedent(inspect.getsource(code)))
    except (OSError, SyntaxError):
        return False
    me, nodes = code.co_varnames[0], list(ast.walk(tree))
    if any(isinstance(node, ast.Name) and node.id == me and not isinstance(node.ctx, ast.Load) for node in nodes):
        return False
    plain = sum(isinstance(node, ast.Call) and _is_plain(node, me, width) for node in nodes)
    return 0 < plain == len(re.findall(r"\bemit\b", ast.dump(tree)))


def _is_plain(call: ast.Call, me: str, width: int) -> bool:
    emit = ast.Attribute(ast.Name(me, ast.Load()), "emit", ast.Load())
    if ast.dump(call.func) != ast.dump(emit) or call.keywords or len(call.args) != 1:
        return False
    row = call.args[0]
    return (
        isinstance(row, (ast.List, ast.Tuple))
        and len(row.elts) == width
        and not any(isinstance(value, ast.Starred) for value in row.elts)
    )
