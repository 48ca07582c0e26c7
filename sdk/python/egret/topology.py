"""The two ways to put spouts and bolts together: a builder, and a class."""

from __future__ import annotations

import json
import os
import re
import shlex
import sys
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NoReturn

from . import _script
from ._graph import Graph, describe_connector, is_bolt
from ._serve import is_instance, serve
from .bolt import Bolt
from .component import Component, ComponentSpec, Inputs
from .connectors import Connector, FileSink, KafkaSink, Sink, Source
from .spout import ReplayableSpout, Spout
from .stream import Stream

_DESCRIBE_TO = "EGRET_DESCRIBE_TOPOLOGY_TO"


class TopologyBuilder:
    """Further keyword arguments of `add_spout` and `add_bolt` are fields of `ComponentSpec`, such as `retries`."""

    def __init__(self, name: str) -> None:
        self.topology_name = name
        self._specs: dict[str, ComponentSpec] = {}
        self._config: dict[str, Any] = {}
        self._files: set[str] = set()
        self._dead_letters: Sink | None = None

    def add_spec(self, *specs: ComponentSpec) -> None:
        for spec in specs:
            if not spec.name:
                raise ValueError(f"the spec of {spec.what!r} needs a name")
            if spec.name in self._specs:
                raise ValueError(f"there is a component {spec.name!r} already")
            self._specs[spec.name] = spec

    def add_spout(
        self,
        name: str,
        spout_cls: type[Spout | ReplayableSpout] | Source,
        par: int = 1,
        config: Mapping[str, Any] | None = None,
        optional_outputs: Sequence[str | Stream] | None = None,
        **options: Any,
    ) -> ComponentSpec:
        spec = ComponentSpec(name, spout_cls, {}, par, config or {}, optional_outputs or (), **options)
        return self._add(spec, bolt=False)

    def add_bolt(
        self,
        name: str,
        bolt_cls: type[Bolt] | Sink,
        par: int = 1,
        inputs: Inputs | None = None,
        config: Mapping[str, Any] | None = None,
        optional_outputs: Sequence[str | Stream] | None = None,
        **options: Any,
    ) -> ComponentSpec:
        """`inputs` maps components or their streams to groupings. Those in a plain list are shuffled."""
        spec = ComponentSpec(name, bolt_cls, inputs or {}, par, config or {}, optional_outputs or (), **options)
        return self._add(spec, bolt=True)

    def _add(self, spec: ComponentSpec, bolt: bool) -> ComponentSpec:
        known = isinstance(spec.what, Connector) or (isinstance(spec.what, type) and issubclass(spec.what, Component))
        if not known or is_bolt(spec) != bolt:
            wanted = "Bolt, or a built-in sink" if bolt else "Spout or ReplayableSpout, or a built-in source"
            raise TypeError(f"{spec.name!r} must be a subclass of {wanted}, not {spec.what!r}")
        self.add_spec(spec)
        return spec

    def set_config(self, config: Mapping[str, Any]) -> None:
        """Sets what every component gets in `initialize`, under its own configuration."""
        self._config = dict(config)

    def set_dead_letters(self, sink: FileSink | KafkaSink) -> None:
        """Says where bad records, rejected tuples, and the failures of bolts with `dead_letter=True` go."""
        self._dead_letters = sink

    def add_files(self, *paths: str | os.PathLike[str]) -> None:
        """Ships files or folders below the script's folder. The modules that it has imported from there go anyway."""
        self._files.update(os.fspath(path) for path in paths)

    def _graph(self) -> Graph:
        return Graph(self._specs, self._config)

    def _describe(self) -> dict[str, Any]:
        description = {"name": self.topology_name, **self._graph().describe()}
        description["files"] = sorted(self._files | _script.own_modules())
        if self._dead_letters:
            description["deadLetters"] = describe_connector(self._dead_letters)
        return description

    def build_and_submit(self) -> NoReturn:
        """Hands the topology to `egret submit`, or, in an instance's process, runs that instance."""
        if is_instance():
            serve(lambda name, _: self._graph().blueprint(name))
        description = json.dumps(self._describe(), ensure_ascii=False)
        if not os.environ.get(_DESCRIBE_TO):
            script, *arguments = sys.argv
            command = shlex.join(["egret", "submit", "local", script, *(["--", *arguments] if arguments else [])])
            sys.exit(f"This script describes the topology {self.topology_name}. To run it:\n\n  {command}\n")
        with open(os.environ[_DESCRIBE_TO], "w", encoding="utf-8") as file:
            file.write(description)
        sys.exit(0)


class Topology:
    """A topology whose components are its class's attributes, from `spec`. End the script with its `write()`."""

    name: ClassVar[str | None] = None
    """By default, the name of the class without a final "Topology"."""
    config: ClassVar[Mapping[str, Any]] = {}
    files: ClassVar[Sequence[str]] = ()
    dead_letters: ClassVar[FileSink | KafkaSink | None] = None

    @classmethod
    def builder(cls) -> TopologyBuilder:
        builder = TopologyBuilder(cls.name or re.sub(r"(?<=.)Topology$", "", cls.__name__))
        attributes = {key: value for base in reversed(cls.__mro__) for key, value in vars(base).items()}
        for attribute, spec in attributes.items():
            if isinstance(spec, ComponentSpec):
                spec.name = spec.name or attribute
                builder.add_spec(spec)
        builder.set_config(cls.config)
        builder.add_files(*cls.files)
        if cls.dead_letters:
            builder.set_dead_letters(cls.dead_letters)
        return builder

    @classmethod
    def write(cls) -> NoReturn:
        """Does what `TopologyBuilder.build_and_submit` does."""
        cls.builder().build_and_submit()
