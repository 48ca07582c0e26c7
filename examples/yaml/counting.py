import os
from pathlib import Path

from egret import Bolt, Reject, StatefulComponent, Tuple


class Count(Bolt, StatefulComponent):
    """Its arguments are the `parameters` in topology.yaml."""

    outputs = ["word", "count"]

    def __init__(self, stopwords: str, longest: int) -> None:
        self.stopwords = set(Path(os.environ["EGRET_FILES"], stopwords).read_text(encoding="utf-8").split())
        self.longest = longest

    def process(self, tup: Tuple) -> None:
        word = tup.values[0]
        if len(word) > self.longest:
            raise Reject(f"a word has at most {self.longest} letters")
        if word not in self.stopwords:
            self.state[word] = count = self.state.get(word, 0) + 1
            self.emit([word, count])
