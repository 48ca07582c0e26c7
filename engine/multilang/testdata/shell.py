"""A small multilang library in the manner of Storm's, and the components that the tests name on the command line."""

import json
import os
import sys
import threading
import time
from collections import deque

conf, context = {}, {}
backlog = deque()  # what came while task ids were awaited
writing = threading.Lock()


def read():
    lines = []
    while (line := sys.stdin.readline()) != "end\n":
        if not line:
            sys.exit(0)
        lines.append(line)
    return json.loads("".join(lines))


def send(**message):
    with writing:
        print(json.dumps(message), "end", sep="\n", flush=True)


def emit(values, **more):
    send(command="emit", tuple=values, **more)
    if "task" in more or not more.get("need_task_ids", True):
        return None
    while not isinstance(message := read(), list):
        backlog.append(message)
    return message


def messages():
    while True:
        yield backlog.popleft() if backlog else read()


def tuples():
    for message in messages():
        if message["task"] == -1 and message["stream"] == "__heartbeat":
            send(command="sync")
        else:
            yield message


def ack(tup):
    send(command="ack", id=tup["id"])


def tasks_of(component):
    return sorted(int(task) for task, name in context["task->component"].items() if name == component)


def split():
    for tup in tuples():
        for word in tup["tuple"][0].split():
            emit([word], anchors=[tup["id"]])
            if word == "kill" and not os.path.exists(conf["killed"]):
                os.mkdir(conf["killed"])
                os.kill(os.getpid(), 9)
        ack(tup)


def echo():
    """Neither anchors nor acks."""
    for tup in tuples():
        time.sleep(conf.get("sleep", 0))
        emit(tup["tuple"], need_task_ids=False)


def introduce():
    for tup in tuples():
        process = {"pid": os.getpid(), "pid_dir": pid_dir, "pids": os.listdir(pid_dir)}
        emit([{"conf": conf, "context": context, "tuple": tup, **process}])


def trace():
    """Tells on the stream "routes" where each tuple has gone."""
    for tup in tuples():
        n = tup["tuple"][0]
        emit([n, emit([n])], stream="routes")


def direct():
    tasks = tasks_of("where")
    for tup in tuples():
        emit(tup["tuple"], task=tasks[tup["tuple"][0] % len(tasks)])


def where():
    for tup in tuples():
        emit([tup["tuple"][0], context["taskid"], tup["task"]])


def flaky():
    """Fails a multiple of 10 the first time that it comes, and the hopeless number every time."""
    failed = set()
    for tup in tuples():
        n = tup["tuple"][0]
        if conf.get("emit_first"):
            emit([-n], anchors=tup["id"])
        if (n % 10 == 0 and n not in failed) or n == conf.get("hopeless"):
            failed.add(n)
            send(command="error", msg=f"Traceback:\n  somewhere\nValueError: {n}")
            send(command="fail", id=tup["id"])
        else:
            emit([n], anchors=[tup["id"]])
            ack(tup)


def complain():
    """Reports an error for each 50th tuple, with or without pystorm's sync after it, and never acks."""
    for tup in tuples():
        n = tup["tuple"][0]
        time.sleep(0.001)
        emit([n], need_task_ids=False)
        if n % 50 == 0:
            send(command="error", msg="oops")
            if conf["syncs"]:
                send(command="sync")


def gather():
    """Holds tuples until every third tick, and then emits their sum."""
    held, ticks = [], 0
    for tup in tuples():
        if (tup["comp"], tup["stream"]) != ("__system", "__tick"):
            held.append(tup)
            continue
        ack(tup)
        ticks += 1
        if held and ticks % 3 == 0:
            emit([sum(t["tuple"][0] for t in held)], anchors=[t["id"] for t in held])
            while held:
                ack(held.pop())


def later():
    """Answers from another thread, after the heartbeat."""

    def finish(tup):
        emit(tup["tuple"], anchors=[tup["id"]], need_task_ids=False)
        ack(tup)

    for tup in tuples():
        threading.Timer(0.05, finish, [tup]).start()


def report():
    for tup in tuples():
        print("on standard error", file=sys.stderr, flush=True)
        send(command="log", msg="plain")
        send(command="log", msg="worrying", level=3)
        send(command="error", msg="wrong")
        for params in (None, 2.5, {"no": "number"}, 4):
            send(command="metrics", name="seen it", params=params)
        emit(tup["tuple"])


def faulty():
    for tup in tuples():
        order = tup["tuple"][0]
        if order == "fine":
            ack(tup)
            continue
        print("last words", file=sys.stderr, flush=True)
        if order == "exit":
            send(command="error", msg="Traceback:\n  somewhere\nKeyError: 1")
            sys.exit(3)
        elif order == "hang":
            time.sleep(60)
        else:
            print(order, flush=True)


def queue():
    """Emits 1 to count, three at a time, replays what fails from within the fail, and tells of each other command."""
    sent = 0
    for message in messages():
        command = message["command"]
        if command == "next":
            for _ in range(min(3, conf["count"] - sent)):
                sent += 1
                assert len(emit([sent], id=sent if sent % 2 else f"m{sent}")) == 1
            if sent == conf["count"]:
                time.sleep(conf.get("sleep", 0))
        elif command == "fail":
            send(command="log", msg=f"failed {message['id']!r}")
            emit([int(str(message["id"]).lstrip("m"))], id=message["id"])
        elif command == "ack":
            emit([message["id"]], stream="acked")
        else:
            send(command="log", msg=f"told to {command}")
        send(command="sync")


setup = read()
pid_dir = setup["pidDir"]
conf.update(setup["conf"])
context.update(setup["context"])
open(os.path.join(pid_dir, str(os.getpid())), "w").close()
send(pid=os.getpid())
globals()[sys.argv[1]]()
