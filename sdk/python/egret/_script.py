"""Finds the files that a script needs on the nodes."""

from __future__ import annotations

import os
import sys
from pathlib import Path

_PACKAGE = Path(__file__).parent


def folder() -> Path:
    return Path(os.path.abspath(getattr(sys.modules["__main__"], "__file__", "script"))).parent


def own_modules() -> set[str]:
    """Gives the modules that the script has imported from below its folder, but not from an environment there."""
    root = folder()
    foreign = [_PACKAGE, *(Path(p) for p in (sys.prefix, sys.base_prefix) if not root.is_relative_to(p))]
    files = set()
    for module in list(sys.modules.values()):
        name = getattr(module, "__dict__", {}).get("__file__")
        if not isinstance(name, str) or not os.path.isfile(name):
            continue
        path = Path(os.path.abspath(name))
        # Python resolves links in the script's folder before it imports from there.
        base = next((base for base in (root, root.resolve()) if path.is_relative_to(base)), None)
        if base is None or any(path.is_relative_to(place) for place in foreign):
            continue
        relative = path.relative_to(base)
        if not {"site-packages", "dist-packages"} & set(relative.parts):
            files.add(relative.as_posix())
    return files
