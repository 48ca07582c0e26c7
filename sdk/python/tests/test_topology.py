import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from support import Instance

import egret
from egret import Bolt, Grouping, Spout, StatefulComponent, Stream, Topology, TopologyBuilder
from egret.connectors import Discard, FileSink


class Words(Spout):
    outputs = ["word", Stream(["why"], "errors")]


class Count(Bolt, StatefulComponent):
    def initialize(self, config, context):
        self.config = config


def with_words():
    builder = TopologyBuilder("test")
    builder.add_spout("words", Words)
    return builder


class Building(unittest.TestCase):
    def test_a_class_describes_its_components_and_streams(self):
        class WordCountTopology(Topology):
            config = {"floor": 3, "verbose": True, "model": object()}
            dead_letters = FileSink("dead")
            words = Words.spec(par=2)
            counter = Count.spec(
                "count", {words: Grouping.fields("word")}, key_groups=16, cpu=0.5, memory="64MiB", dead_letter=True
            )
            drop = Discard().spec(inputs=[words["errors"]])

        description = WordCountTopology.builder()._describe()
        del description["files"]
        count = {"keyGroups": 16, "resources": {"cpu": 0.5, "memory": "64MiB"}, "onError": {"deadLetter": True}}
        by_word = {"type": "FIELDS", "args": ["word"], "streamId": "default"}
        want = {
            "name": "WordCount",
            "config": {"floor": "3", "verbose": "true"},
            "spouts": [{"id": "words", "className": "words", "parallelism": 2}],
            "bolts": [
                {"id": "count", "className": "count", "parallelism": 1, **count},
                {"id": "drop", "connector": "discard", "parallelism": 1},
            ],
            "streams": [
                {"from": "words", "to": "count", "grouping": by_word},
                {"from": "words", "to": "drop", "grouping": {"type": "SHUFFLE", "streamId": "errors"}},
            ],
            "deadLetters": {"connector": "file", "parameters": {"path": "dead"}},
        }
        self.assertEqual(description, want)

    def test_mistakes_name_the_component_and_the_way_out(self):
        for add, words in [
            (lambda b: b.add_spout("words", Words), "'words' already"),
            (lambda b: b.add_spout("it", Count), "'it' must be a subclass of Spout"),
            (lambda b: b.add_bolt("it", Count(), inputs=["words"]), "'it' must be a subclass of Bolt"),
            (lambda b: b.add_bolt("it", Bolt), "'it' needs inputs"),
            (lambda b: b.add_bolt("it", Bolt, inputs=["wrods"]), r"'wrods', which is not among .*'words'"),
            (lambda b: b.add_bolt("it", Bolt, inputs={"words": "shuffle"}), "such as Grouping.SHUFFLE"),
            (lambda b: b.add_bolt("it", Count, inputs=["words"]), "needs Grouping.fields or GLOBAL"),
            (lambda b: Stream("word"), "a list of field names"),
            (lambda b: Stream(["a", "a"]), "a field twice"),
            (lambda b: b._graph().blueprint("gone"), "must always build the same topology"),
        ]:
            with self.subTest(words), self.assertRaisesRegex((TypeError, ValueError), words):
                builder = with_words()
                add(builder)
                builder._describe()

    def test_the_configuration_keeps_its_types_and_follows_updates(self):
        builder, model = with_words(), object()
        builder.set_config({"floor": 1, "ratio": 0.5, "verbose": True, "model": model})
        builder.add_bolt("it", Count, inputs={"words": Grouping.fields("word")}, config={"floor": 2})
        it = Instance(builder._graph().blueprint("it"), config={"floor": "2", "extra": "x"})
        config = it.runner.component.config
        self.assertEqual((config["floor"], config["extra"], config["model"]), (2, "x", model))
        it.ask("context", config={"floor": "7", "ratio": "2", "verbose": "false"})
        self.assertEqual(repr([config.get(k) for k in ("floor", "ratio", "verbose", "extra")]), "[7, 2.0, False, None]")


SCRIPT = """
import sys
sys.path.append(sys.path[0] + "/.venv/lib/site-packages")
import installed, lib.words
from egret import Spout, TopologyBuilder

builder = TopologyBuilder("jöb")
builder.add_spout("words", Spout)
builder.add_files("stopwords.txt")
builder.build_and_submit()
"""


class Scripts(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        for name in ("job.py", "lib/__init__.py", "lib/words.py", "unused.py", ".venv/lib/site-packages/installed.py"):
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(SCRIPT if name == "job.py" else "", encoding="utf-8")

    def run_script(self, *arguments, **env):
        env = {**os.environ, "PYTHONPATH": str(Path(egret.__file__).resolve().parents[1]), **env}
        command = [sys.executable, "job.py", *arguments]
        return subprocess.run(command, cwd=self.folder, env=env, capture_output=True, encoding="utf-8")

    def test_it_ships_the_modules_that_it_imports_from_its_folder(self):
        path = self.folder / "topology.json"
        self.assertEqual(self.run_script(EGRET_DESCRIBE_TOPOLOGY_TO=str(path)).stderr, "")
        description = json.loads(path.read_bytes())
        self.assertEqual(description["name"], "jöb")
        self.assertEqual(description["files"], ["job.py", "lib/__init__.py", "lib/words.py", "stopwords.txt"])

    def test_run_by_itself_it_says_how_to_submit_it(self):
        result = self.run_script("--input", "my books")
        self.assertEqual(result.returncode, 1)
        self.assertIn("egret submit local job.py -- --input 'my books'", result.stderr)
