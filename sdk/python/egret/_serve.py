"""The life of an instance's process."""

from __future__ import annotations

import faulthandler
import io
import logging
import os
import signal
import socket
import sys
import traceback
from contextlib import closing, suppress
from typing import Any, Callable, NoReturn

from ._blueprint import Blueprint
from ._bolt_runner import BoltRunner
from ._channel import Channel, Message, Send
from ._runner import VERSION, Runner
from ._spout_runner import AckedSpoutRunner, ReplayableSpoutRunner
from .bolt import Bolt, Reject
from .spout import ReplayableSpout, Spout
from .state import StatefulComponent

Find = Callable[[str, dict[str, Any]], Blueprint]  # from hello's class and parameters

_IS_INSTANCE = "EGRET_PROCESS"
_SOCKET = 3


def is_instance() -> bool:
    return os.environ.get(_IS_INSTANCE) == "1"


def runner_for(blueprint: Blueprint, send: Send) -> Runner:
    component, name = blueprint.component, type(blueprint.component).__name__
    if isinstance(component, Bolt):
        return BoltRunner(blueprint, send)
    if isinstance(component, StatefulComponent):
        raise TypeError(f"the spout {name} cannot have state; make it a ReplayableSpout, whose positions are kept")
    if isinstance(component, Spout):
        return AckedSpoutRunner(blueprint, send)
    if isinstance(component, ReplayableSpout):
        return ReplayableSpoutRunner(blueprint, send)
    raise TypeError(f"{name} must be a subclass of egret.Bolt, egret.Spout or egret.ReplayableSpout")


def serve(find: Find) -> NoReturn:
    """Answers the container until it has no more use for this process."""
    del os.environ[_IS_INSTANCE]  # a process that a component starts is no instance
    os.set_inheritable(_SOCKET, False)
    faulthandler.enable()
    faulthandler.register(signal.SIGQUIT)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True, errors="backslashreplace")
    logging.basicConfig(level=logging.INFO, format="%(levelname)s %(name)s: %(message)s")

    try:
        # The original stays open until the very end, so that the container hears of an exit along with its status.
        with closing(Channel(socket.socket(fileno=os.dup(_SOCKET)))) as channel, suppress(ConnectionError):
            converse(channel, find)
    finally:
        # Leave as a script does, but do not let a thread that a component has left running keep the process alive.
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(5)
    sys.exit(0)


def converse(channel: Channel, find: Find) -> None:
    runner: Runner | None = None
    while (request := channel.receive()) is not None:
        try:
            if runner is not None:
                answer = runner.handle(request)
            elif request.get("op") == "hello" and request.get("version") == VERSION:
                runner = runner_for(find(request.get("class", ""), request.get("parameters") or {}), channel.send)
                answer = runner.describe()
            else:
                raise ValueError(
                    f"the Python package speaks version {VERSION} of the protocol, and the container began with "
                    f"{request!r:.200}; use the package that comes with this Egret"
                )
            channel.send({"op": "done", **answer})
        except Exception as error:
            channel.send(_report(error, runner.failed_at if runner else 0))
        channel.flush()
        if request.get("op") == "close":
            return


def _report(error: Exception, at: int) -> Message:
    def printable(text: str) -> str:
        return text.encode("utf-8", "backslashreplace").decode()

    rejected = isinstance(error, Reject)
    message = str(error) if rejected else traceback.format_exception_only(type(error), error)[-1].strip()
    stack = "".join(traceback.format_exception(type(error), error, error.__traceback__))
    return {"op": "error", "message": printable(message), "stack": printable(stack), "at": at, "reject": rejected}
