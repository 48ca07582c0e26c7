"""Prints the words a second of the Python word count's bolts with no engine: called directly, emitting to a list.

Usage: bare.py [SECONDS]. Time is the process's CPU time, so the figure is for one core.
"""

import sys
import time
from collections.abc import Iterator
from itertools import repeat
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(ROOT / "sdk/python"), str(ROOT / "examples/python")]

from wordcount import Count, Split  # noqa: E402
from workload import text  # noqa: E402

from egret import Tuple  # noqa: E402

VOCABULARY = 100_000
SENTENCES_AT_ONCE = 32  # few enough that the lists stay in the cache and the garbage collector stays idle


def tuples(rows: list[Any]) -> Iterator[Any]:
    """Wraps rows as the SDK does, which is the fastest way to make the argument that a bolt takes."""
    return map(tuple.__new__, repeat(Tuple), zip(repeat(None), repeat("from"), repeat("default"), repeat(None), rows))


def words_per_second(seconds: float) -> float:
    sentences = [[sentence] for sentence in text(VOCABULARY)]
    words: list[Any] = []
    counts: list[Any] = []
    split: Any = Split()
    count: Any = Count()
    split.emit, count.emit, count.state = words.append, counts.append, {}

    def one_pass() -> int:
        counted = 0
        for start in range(0, len(sentences), SENTENCES_AT_ONCE):
            for tup in tuples(sentences[start : start + SENTENCES_AT_ONCE]):
                split.process(tup)
            for tup in tuples(words):
                count.process(tup)
            counted += len(counts)
            words.clear()
            counts.clear()
        return counted

    one_pass()  # which fills the state
    counted, start = 0, time.process_time()
    while (elapsed := time.process_time() - start) < seconds:
        counted += one_pass()
    return counted / elapsed


if __name__ == "__main__":
    print(round(words_per_second(float(sys.argv[1]) if len(sys.argv) > 1 else 5)))
