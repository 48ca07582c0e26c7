"""Spouts and bolts for Egret, under heronpy's names.

A script builds a topology with `TopologyBuilder`, and `egret submit CLUSTER job.py` runs it. Each instance is a
process that runs the script again, with the same arguments, so the script must build the same topology each time.
"""

import sys

if sys.version_info < (3, 9):  # noqa: UP036
    raise ImportError(f"Egret needs Python 3.9 or later, and {sys.executable} is {sys.version.split()[0]}")

from .bolt import Bolt, Reject, Tuple
from .component import ComponentSpec, GlobalStreamId
from .context import TopologyContext
from .spout import Backlog, BadRecord, Idle, ReplayableSpout, Spout
from .state import State, StatefulComponent
from .stream import Grouping, ICustomGrouping, Stream
from .topology import Topology, TopologyBuilder
from .window import SlidingWindowBolt, TumblingWindowBolt, WindowContext

__all__ = [
    "Backlog",
    "BadRecord",
    "Bolt",
    "ComponentSpec",
    "GlobalStreamId",
    "Grouping",
    "ICustomGrouping",
    "Idle",
    "Reject",
    "ReplayableSpout",
    "SlidingWindowBolt",
    "Spout",
    "State",
    "StatefulComponent",
    "Stream",
    "Topology",
    "TopologyBuilder",
    "TopologyContext",
    "TumblingWindowBolt",
    "Tuple",
    "WindowContext",
]
