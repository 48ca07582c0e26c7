"""The Python components of the topology whose state is kept in the folders beside this one."""

from pathlib import Path

from egret import Bolt, Idle, ReplayableSpout, StatefulComponent, TumblingWindowBolt


class Names(ReplayableSpout):
    outputs = ["name"]

    def __init__(self, path):
        self.path = Path(path)

    def read(self, split, position):
        line = position["line"] if position else 0
        while True:
            names = self.path.read_text().split("\n")[:-1]
            if line < len(names):
                line += 1
                yield [names[line - 1]], {"line": line}
            else:
                yield Idle()


class Count(Bolt, StatefulComponent):
    outputs = ["line"]

    def process(self, tup):
        name = tup.values[0]
        self.state[name] = count = self.state.get(name, 0) + 1
        self.emit([f"{name} {count}"])


class Window(TumblingWindowBolt):
    outputs = ["line"]
    window_duration = 0.05

    def __init__(self, stays_open):
        self.stays_open = stays_open

    def process_tick(self, tup):
        if not self.stays_open:
            super().process_tick(tup)

    def processWindow(self, window_info, tuples):
        for tup in tuples:
            self.emit([f"{tup.values[0]} from {tup.component}/{tup.stream}"])
