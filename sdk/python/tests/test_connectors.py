import unittest
from datetime import datetime, timedelta, timezone
from pathlib import Path

from egret.connectors import FileSink, FileSource, KafkaCluster, KafkaSink, KafkaSource, Sasl


class Connectors(unittest.TestCase):
    def test_files_have_the_parameters_of_the_yaml_format(self):
        source = FileSource(Path("in"), "csv", fields="item, n", types={"n": "integer"}, follow=True, split_size="1MiB")
        want = {"fields": ["item", "n"], "types": {"n": "integer"}, "follow": True, "splitSize": "1MiB"}
        self.assertEqual((source.connector, source.parameters), ("file", {"path": "in", "format": "csv", **want}))

    def test_what_is_not_set_is_left_to_the_engine(self):
        self.assertEqual(FileSink("out").parameters, {"path": "out"})
        self.assertEqual(FileSource("in", rate=0).parameters, {"path": "in", "format": "lines", "rate": 0})
        self.assertEqual(KafkaSink(KafkaCluster(["a:1"]), "t").parameters, {"brokers": ["a:1"], "topic": "t"})

    def test_a_kafka_source_names_its_password_and_does_not_hold_it(self):
        cluster = KafkaCluster("a:1,b:2", tls={"ca": "/ca.pem"}, sasl=Sasl("plain", "me", "KAFKA_PASSWORD"))
        start = datetime(2027, 1, 4, 9, tzinfo=timezone(timedelta(hours=1)))
        want = {
            "brokers": ["a:1", "b:2"],
            "tls": {"ca": "/ca.pem"},
            "sasl": {"mechanism": "plain", "user": "me", "passwordEnv": "KAFKA_PASSWORD"},
            "topic": "t",
            "format": "text",
            "start": "2027-01-04T09:00:00+01:00",
            "commitTo": "g",
        }
        self.assertEqual(KafkaSource(cluster, "t", start=start, commit_to="g").parameters, want)

    def test_a_naive_start_is_local_time(self):
        naive = datetime(2027, 1, 4, 9)
        start = KafkaSource(KafkaCluster(["a:1"]), "t", start=naive).parameters["start"]
        self.assertEqual(datetime.fromisoformat(start), naive.astimezone())

    def test_a_kafka_sink_gives_its_timeout_as_a_duration(self):
        sink = KafkaSink(KafkaCluster(["a:1"]), "t", at_least_once=True, transaction_timeout=timedelta(minutes=2))
        self.assertEqual((sink.parameters["atLeastOnce"], sink.parameters["transactionTimeout"]), (True, "120.000000s"))
