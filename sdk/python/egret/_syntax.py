"""Reads a method's source, to see what it cannot be doing."""

from __future__ import annotations

import ast
import inspect
import textwrap
from types import FunctionType, MethodType
from typing import Callable, NamedTuple


class Method(NamedTuple):
    owner: object
    function: Callable[..., None]
    tree: ast.AST
    parameters: tuple[str, ...]  # the positional ones, from self on

    def uses(self, name: str) -> list[ast.Name]:
        return [node for node in ast.walk(self.tree) if isinstance(node, ast.Name) and node.id == name]

    def calls(self, name: str) -> list[ast.Call]:
        """Gives its calls of a method on self."""
        callee = f"{self.parameters[0]}.{name}"
        return [node for node in ast.walk(self.tree) if isinstance(node, ast.Call) and ast.unparse(node.func) == callee]


def read(method: object) -> Method | None:
    """Gives None unless it is a bound method that has a source, in which self always means the same."""
    if not isinstance(method, MethodType) or not isinstance(method.__func__, FunctionType):
        return None
    code = method.__func__.__code__
    try:
        tree = ast.parse(textwrap.dedent(inspect.getsource(code)))
    except (OSError, SyntaxError):
        return None
    found = Method(method.__self__, method.__func__, tree, code.co_varnames[: code.co_argcount])
    if not found.parameters or any(not isinstance(use.ctx, ast.Load) for use in found.uses(found.parameters[0])):
        return None
    return found
