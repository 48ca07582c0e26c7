"""Prints the words a second of the Python word count's bolts with no engine: called directly, emitting to a list.

Usage: bare.py [lent] SECONDS. Time is the process's CPU time, so the figure is for one core. Each call gets a Tuple.
With "lent" the calls share one object, which is a short cut that the SDK takes with these bolts.
"""

import sys
import time
from itertools import repeat
from pathlib import Path
from typing import Any, Callable

ROOT = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(ROOT / "sdk/python"), str(ROOT / "examples/python")]

from wordcount import Count, Split  # noqa: E402
from workload import text  # noqa: E402

from egret import Tuple  # noqa: E402
from egret._lent_tuple import LentTuple  # noqa: E402

VOCABULARY = 100_000
SENTENCES_AT_ONCE = 32  # few enough that the lists stay in the cache and the garbage collector stays idle


def with_tuples(bolt: Any, rows: list[Any]) -> None:
    fields = zip(repeat(None), repeat("from"), repeat("default"), repeat(None), rows)
    for tup in map(tuple.__new__, repeat(Tuple), fields):  # which is the fastest way to make them
        bolt.process(tup)


def with_one_lent(bolt: Any, rows: list[Any]) -> None:
    tup = LentTuple(None, "from", "default")
    for tup.values in rows:
        bolt.process(tup)


def words_per_second(call: Callable[[Any, list[Any]], None], seconds: float) -> float:
    sentences = [[sentence] for sentence in text(VOCABULARY)]
    words: list[Any] = []
    counts: list[Any] = []
    split: Any = Split()
    count: Any = Count()
    split.emit, count.emit, count.state = words.append, counts.append, {}

    def one_pass() -> int:
        counted = 0
        for start in range(0, len(sentences), SENTENCES_AT_ONCE):
            call(split, sentences[start : start + SENTENCES_AT_ONCE])
            call(count, words)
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
    print(round(words_per_second(with_one_lent if "lent" in sys.argv else with_tuples, float(sys.argv[-1]))))
