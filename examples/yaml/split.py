"""A bolt that speaks Storm's multilang protocol by itself, and knows nothing of Egret."""

import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any


def messages() -> Iterator[Any]:
    lines: list[bytes] = []
    for line in sys.stdin.buffer:
        if line == b"end\n":
            yield json.loads(b"".join(lines))
            lines.clear()
        else:
            lines.append(line)


def send(**message: Any) -> None:
    print(json.dumps(message), "end", sep="\n")


def main() -> None:
    incoming = messages()
    Path(next(incoming)["pidDir"], str(os.getpid())).touch()
    send(pid=os.getpid())
    sys.stdout.flush()
    for tup in incoming:
        if tup["stream"] == "__heartbeat":
            send(command="sync")
        else:
            for word in tup["tuple"][0].split():
                send(command="emit", tuple=[word], anchors=[tup["id"]], need_task_ids=False)
            send(command="ack", id=tup["id"])
        sys.stdout.flush()


if __name__ == "__main__":
    main()
