"""Spares a bolt a new `Tuple` for each call of `process`, where its source shows that it could not tell.

To make and free a named tuple costs a quarter of what a simple bolt does with it. A method that only reads its fields
can be lent one object for a whole batch, with other values in it each time.
"""

from __future__ import annotations

import ast
from typing import Any

from ._syntax import Method
from .bolt import Bolt, Tuple

_READERS = ("ack", "fail", "is_tick")  # Bolt's own keep nothing of their argument
_SEE_LOCALS = frozenset({"locals", "vars", "eval", "exec", "f_locals", "breakpoint"})


class LentTuple:
    __slots__ = Tuple._fields
    values: tuple[Any, ...]

    def __init__(self, id: int | None, component: str, stream: str) -> None:
        self.id, self.component, self.stream, self.task = id, component, stream, None


def suits(method: Method) -> bool:
    """Tells whether a method does nothing with its tuple but read its fields before it returns."""
    code = method.function.__code__
    if len(method.parameters) < 2 or method.parameters[1] in code.co_cellvars or _SEE_LOCALS & set(code.co_names):
        return False
    read = {
        node.value
        for node in ast.walk(method.tree)
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load) and node.attr in Tuple._fields
    }
    for name in _READERS:
        callee = getattr(method.owner, name)
        if getattr(callee, "__func__", callee) is getattr(Bolt, name):
            read.update(argument for call in method.calls(name) for argument in call.args)
    return read.issuperset(method.uses(method.parameters[1]))
