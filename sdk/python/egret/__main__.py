"""Serves a class named as module.Class, for topologies in YAML and Go."""

from __future__ import annotations

import importlib
import sys
from typing import Any

from ._blueprint import Blueprint
from ._serve import is_instance, serve
from .component import Component


def find(name: str, parameters: dict[str, Any]) -> Blueprint:
    module, _, attribute = name.rpartition(".")
    if not module:
        raise ValueError(f"the class {name!r} lacks its module; write it as module.Class")
    found = getattr(importlib.import_module(module), attribute)
    if not (isinstance(found, type) and issubclass(found, Component)):
        raise TypeError(f"{name} must be a subclass of egret.Bolt, egret.Spout or egret.ReplayableSpout")
    return Blueprint(found(**parameters))


if __name__ == "__main__":
    if not is_instance():
        sys.exit("Egret runs this for each instance of a Python class. To start a topology: egret submit local FILE")
    serve(find)
