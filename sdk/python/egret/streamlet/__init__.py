"""A topology as steps over streams, under heronpy's names. Each step becomes a component."""

from .builder import Builder, Config, Runner
from .operators import Context, Generator, TransformOperator
from .streamlet import Streamlet
from .windows import KeyedWindow, Window, WindowConfig

__all__ = [
    "Builder",
    "Config",
    "Context",
    "Generator",
    "KeyedWindow",
    "Runner",
    "Streamlet",
    "TransformOperator",
    "Window",
    "WindowConfig",
]
