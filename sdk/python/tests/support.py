"""Stand-ins for the container: for one instance, and for a whole topology."""

import struct
import zlib
from collections import defaultdict, namedtuple
from contextlib import contextmanager
from unittest import mock

from egret import _columns, _values
from egret._blueprint import Blueprint
from egret._serve import runner_for

KEY_GROUPS = 8

Emit = namedtuple("Emit", "stream values target cause anchors")


@contextmanager
def at(seconds):
    """Sets the wall clock that windows go by."""
    with mock.patch("time.time_ns", return_value=round(seconds * 1e9)):
        yield


def through_the_wire(message):
    return _values.decode(bytes(_values.encode([message])), 1)[0]


class Instance:
    def __init__(self, component, /, fields=("value",), **facts):
        blueprint = component if isinstance(component, Blueprint) else Blueprint(component)
        self.messages = []
        self.runner = runner_for(blueprint, lambda message: self.messages.append(through_the_wire(message)))
        self.hello = self.runner.describe()
        inputs = [{"component": "up", "stream": "default", "fields": list(fields)}]
        self.facts = {"topology": "test", "component": "it", "key_groups": KEY_GROUPS, "inputs": inputs, **facts}
        self.ask("open", **self.facts)

    def ask(self, op, **request):
        return through_the_wire(self.runner.handle(through_the_wire({"op": op, **request})))

    def process(self, rows, groups=(), **request):
        tuples = b"".join(_columns.encode(column) for column in zip(*rows))
        self.ask("process", n=len(rows), tuples=tuples, groups=_columns.pack_numbers("H", groups), **request)

    def emits(self):
        """Takes what has been emitted since the last call."""
        found, messages, self.messages = [], self.messages, []
        for m in messages:
            if m["op"] == "emit":
                n, stream = m["n"], self.hello["streams"][m["stream"]]["name"]
                targets, causes = (
                    struct.unpack(f"<{n}i", m[key]) if key in m else [None] * n for key in ("targets", "causes")
                )
                rows = zip(*_columns.decode(m["tuples"], n))
                found += [Emit(stream, *each, m.get("anchors", [])) for each in zip(rows, targets, causes)]
        return found

    def rows(self):
        return [emit.values for emit in self.emits()]

    def metrics(self):
        return {(m["name"], *m["labels"].values()): m["value"] for m in self.ask("metrics")["metrics"]}

    def move(self, group, to):
        to.ask("load", group=group, state=self.ask("save", group=group)["state"])
        self.ask("drop", group=group)


class Run:
    """Runs a topology from its description. A built-in source gives the rows in `sources`, and a sink keeps its own."""

    def __init__(self, builder, sources=None):
        description = builder._describe()
        self.components = {c["id"]: c for c in description["spouts"] + description["bolts"]}
        self.edges = description["streams"]
        self.sources = sources or {}
        self.sunk = defaultdict(list)
        self.turn = 0
        self.fields = {(name, "default"): fields for name, (fields, _) in self.sources.items()}
        self.instances = {
            name: [self._open(builder, name, index) for index in range(component["parallelism"])]
            for name, component in self.components.items()
            if "className" in component
        }

    def _readers(self, name, stream):
        return [e for e in self.edges if (e["from"], e["grouping"]["streamId"]) == (name, stream)]

    def _inputs(self, name):
        return [(e["from"], e["grouping"]["streamId"]) for e in self.edges if e["to"] == name]

    def _open(self, builder, name, index):
        streams = runner_for(builder._graph().blueprint(name), None).describe()["streams"]
        self.fields.update({(name, s["name"]): s["fields"] for s in streams})
        readers = [self._readers(name, s["name"]) for s in streams]
        return Instance(
            builder._graph().blueprint(name),
            component=name,
            index=index,
            parallelism=self.components[name]["parallelism"],
            inputs=[{"component": c, "stream": s, "fields": self.fields[c, s]} for c, s in self._inputs(name)],
            instances=[self.components[r[0]["to"]]["parallelism"] if r else 0 for r in readers],
        )

    def _deliver(self, sender, emit):
        for edge in self._readers(sender, emit.stream):
            name, grouping = edge["to"], edge["grouping"]
            if name not in self.instances:
                self.sunk[name].append(emit.values)
                continue
            instances, groups = self.instances[name], []
            if grouping["type"] == "FIELDS":
                key = [emit.values[self.fields[sender, emit.stream].index(field)] for field in grouping["args"]]
                groups = [zlib.crc32(repr(key).encode()) % KEY_GROUPS]
            self.turn += 1
            chosen = {"FIELDS": sum(groups), "DIRECT": emit.target, "GLOBAL": 0}.get(grouping["type"], self.turn)
            instance = instances[chosen % len(instances)]
            instance.process([emit.values], groups, input=self._inputs(name).index((sender, emit.stream)))
            self._pass_on(name, instance)

    def _pass_on(self, name, instance):
        for emit in instance.emits():
            self._deliver(name, emit)

    def finish(self):
        """Reads each source to its end, and ends each bolt's input. Gives what the sinks have got."""
        with at(100):
            for name, (_, rows) in self.sources.items():
                for row in rows:
                    self._deliver(name, Emit("default", row, None, None, []))
            for name, instances in self.instances.items():
                for instance in instances:
                    if instance.hello["kind"] == "bolt":
                        instance.ask("flush", ended=True)
                    while instance.hello["kind"] != "bolt" and not instance.ask("next").get("ended"):
                        pass
                    self._pass_on(name, instance)
        return self.sunk
