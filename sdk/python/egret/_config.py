"""A script's configuration holds any objects, while the engine's holds strings that an operator can change."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any


def _text(value: Any) -> str | None:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, str):
        return str.__str__(value)  # of an enum, its value and not its name
    if isinstance(value, int):
        return repr(int(value))
    return repr(float(value)) if isinstance(value, float) else None


def for_engine(config: Mapping[str, Any]) -> dict[str, Any]:
    """Gives the scalars, and Heron's own settings. The rest needs no sending, as each instance runs the script."""
    sent: dict[str, Any] = {key: _text(value) for key, value in config.items()}
    sent.update((k, v) for k, v in config.items() if k.startswith("topology.") and isinstance(v, (list, dict)))
    return {key: value for key, value in sent.items() if value is not None}


def merged(declared: Mapping[str, Any], current: Mapping[str, str]) -> dict[str, Any]:
    """Lays the engine's values over the script's, each in the type that the script gave it if it reads as one."""
    config = dict(declared)
    for key, text in current.items():
        original = declared.get(key)
        if original is None or _text(original) not in (None, text):
            config[key] = _like(original, text)
    return config


def _like(original: Any, text: str) -> Any:
    if isinstance(original, bool):
        return {"true": True, "false": False}.get(text.lower(), text)
    if isinstance(original, (int, float)):
        for number in (int, float) if isinstance(original, int) else (float,):
            try:
                return number(text)
            except ValueError:
                continue
    return text
