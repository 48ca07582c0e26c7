"""Spares a bolt a new `Tuple` for each call of `process`, where its code shows that it could not tell.

To make and free a named tuple costs a quarter of what a simple bolt does with it. A method that only reads its fields
can be lent one object for a whole batch, with other values in it each time. The judgement is made on the bytecode,
which is what runs, and whatever it does not recognise there counts against lending.
"""

from __future__ import annotations

import dis
from types import FunctionType, MethodType
from typing import Any

from .bolt import Bolt, Tuple

READERS = {name: getattr(Bolt, name) for name in ("ack", "fail", "is_tick")}  # which keep nothing of their argument
_SEE_LOCALS = frozenset({"locals", "vars", "eval", "exec", "f_locals", "breakpoint"})


class LentTuple:
    __slots__ = Tuple._fields
    values: tuple[Any, ...]

    def __init__(self, id: int | None, component: str, stream: str) -> None:
        self.id, self.component, self.stream, self.task = id, component, stream, None


def suits(method: object) -> bool:
    """Tells whether a bound method does nothing with its tuple but read its fields before it returns."""
    if not isinstance(method, MethodType) or not isinstance(method.__func__, FunctionType):
        return False
    code = method.__func__.__code__
    if code.co_argcount < 2 or code.co_varnames[1] in code.co_cellvars or _SEE_LOCALS & set(code.co_names):
        return False
    me, tup = code.co_varnames[:2]
    harmless: list[list[tuple[str, object]]] = [[("LOAD", tup), ("ATTR", field)] for field in Tuple._fields]
    for name, reader in READERS.items():
        callee = getattr(method.__self__, name, None)
        if getattr(callee, "__func__", callee) is reader:
            harmless.append([("LOAD", me), ("ATTR", name), ("LOAD", tup), ("CALL", 1)])
    steps = _steps(method.__func__)
    reads = sum(steps[at : at + len(run)] == run for run in harmless for at in range(len(steps)))
    return ("STORE", me) not in steps and reads == sum(step in (("LOAD", tup), ("STORE", tup)) for step in steps)


def _steps(function: FunctionType) -> list[tuple[str, object]]:
    """Gives bytecode in terms that are the same in every version of Python. A jump's target breaks any run."""
    steps: list[tuple[str, object]] = []
    for instruction in dis.get_instructions(function):
        op, argument = instruction.opname, instruction.argval
        if instruction.is_jump_target:
            steps.append(("TARGET", None))
        if "FAST" in op or "DEREF" in op:  # as in STORE_FAST_LOAD_FAST, which is two in one
            names = argument if isinstance(argument, tuple) else (argument,)
            verbs = [word for word in op.split("_") if word in ("LOAD", "STORE")]
            steps += zip(verbs if len(verbs) == len(names) else ["STORE"] * len(names), names)
        elif op in ("LOAD_ATTR", "LOAD_METHOD"):
            steps.append(("ATTR", argument))
        elif op in ("CALL", "PRECALL", "CALL_METHOD"):
            steps.append(("CALL", argument))
        elif op != "EXTENDED_ARG":
            steps.append((op, None))
    return steps
