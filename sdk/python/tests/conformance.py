"""The components that the engine's conformance suite runs in every language."""

import os
import sys
import time
from collections import deque

from egret import Backlog, BadRecord, Bolt, Idle, Reject, ReplayableSpout, Spout, StatefulComponent, Stream, _values
from egret._blueprint import Blueprint
from egret._serve import serve
from egret.metrics import CountMetric


class Echo(Bolt):
    outputs = ["id", "value"]

    def process(self, tup):
        self.emit(tup.values, anchors=[tup])
        self.ack(tup)


class Lines(ReplayableSpout):
    outputs = ["line"]

    def __init__(self, splits, count):
        self.split_count, self.count = splits, count

    def initialize(self, config, context):
        self.config = config

    def splits(self):
        return [str(split) for split in range(self.split_count)]

    def available(self):
        return min(self.count, int(self.config.get("limit") or self.count))

    def read(self, split, position):
        for i in range(position or 0, self.count):
            while i >= self.available():
                yield Idle()
            yield [f"w{i % 7} w{(i * i + int(split)) % 101} s{split}"], i + 1

    def backlog(self, split, position):
        return Backlog(max(self.available() - (position or 0), 0))


class Split(Bolt):
    outputs = ["word"]

    def process(self, tup):
        for word in tup.values[0].split():
            self.emit([word], anchors=[tup])
        self.ack(tup)


class Count(Bolt, StatefulComponent):
    outputs = ["word", "n", "pid"]

    def initialize(self, config, context):
        self.words = CountMetric()
        context.register_metric("words_total", self.words)

    def process(self, tup):
        word = tup.values[0]
        key = repr(word)  # which any value has, and which tells 1 from True
        self.state[key] = n = self.state.get(key, 0) + 1
        self.words.incr()
        self.emit([word, n, os.getpid()], anchors=[tup])
        self.ack(tup)


class Queue(Spout):
    outputs = ["n", Stream(["n"], "acked")]

    def __init__(self, count):
        self.waiting = deque(range(1, count + 1))
        self.unreported = count
        self.acked = deque()

    def next_tuple(self):
        if self.waiting:
            n = self.waiting.popleft()
            self.emit([n], tup_id=n)
        elif self.acked:
            self.emit([self.acked.popleft()], stream="acked")
            self.unreported -= 1
        elif not self.unreported:
            self.end()

    def ack(self, tup_id):
        self.acked.append(tup_id)

    def fail(self, tup_id):
        self.waiting.append(tup_id)


class Flaky(Bolt):
    outputs = ["n"]

    def __init__(self):
        self.seen = set()

    def process(self, tup):
        (n,) = tup.values
        if n % 10 == 0 and n not in self.seen:
            self.seen.add(n)
            self.fail(tup)
        else:
            self.emit([n], anchors=[tup])
            self.ack(tup)


class Direct(Bolt):
    outputs = [Stream(["n"], direct=True)]

    def initialize(self, config, context):
        self.context = context

    def process(self, tup):
        (n,) = tup.values
        self.emit([n], anchors=[tup], direct_task=n % len(self.context.get_stream_tasks()))
        self.ack(tup)


class Ticker(Bolt):
    outputs = ["n"]
    tick_interval = 0.02
    n = 0

    def process(self, tup):
        self.n += 1
        self.ack(tup)

    def process_tick(self, tup):
        self.process_flush()

    def process_flush(self):
        if self.n:
            self.emit([self.n])
            self.n = 0


class Faulty(Bolt):
    outputs = ["text"]

    def process(self, tup):
        (text,) = tup.values
        if text == "print":
            print("hello from stdout")
            print("hello from stderr", file=sys.stderr)
        elif text == "raise":
            raise RuntimeError("boom")
        elif text == "exit":
            print("last words", file=sys.stderr)
            sys.exit(3)
        elif text == "hang":
            while True:
                time.sleep(60)
        elif text == "garbage":
            os.write(3, b"nonsense")
        elif text == "fail":
            self.fail(tup)
        elif text == "stray":
            print("last words")
            message = _values.encode([{"op": "emit", "stream": 9, "n": 0}])
            os.write(3, len(message).to_bytes(4, "little") + message)
        else:
            self.emit([text], anchors=[tup])
        self.ack(tup)

    def initialize(self, config, context):
        self.config = config

    def close(self):
        if self.config.get("mood") == "sour":
            raise RuntimeError("cannot close")


class Picky(Bolt):
    outputs = ["n"]

    def process(self, tup):
        if tup.values[0] == 2:
            raise Reject("not two")
        self.emit(tup.values, anchors=[tup])
        self.ack(tup)


class Patchy(ReplayableSpout):
    outputs = ["n"]

    def read(self, split, position):
        for n in range((position or 0) + 1, 4):
            yield BadRecord("two", "no number", n) if n == 2 else ([n], n)


class Quiet(Spout):
    outputs = ["n"]

    def next_tuple(self):
        pass

    def deactivate(self):
        print("it is deactivated")

    def activate(self):
        print("it is activated")


class Closing(Bolt):
    outputs = ["event"]

    def process(self, tup):
        pass

    def process_tick(self, tup):
        self.emit(["tick"])

    def process_end(self):
        self.emit(["end"])


if __name__ == "__main__":
    components = Echo, Lines, Split, Count, Queue, Flaky, Direct, Ticker, Faulty, Picky, Patchy, Quiet, Closing
    classes = {c.__name__.lower(): c for c in components}
    serve(lambda name, parameters: Blueprint(classes[name](**parameters)))
