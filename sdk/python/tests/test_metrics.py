import unittest
from unittest import mock

from support import Instance

from egret import Bolt, global_metrics, metrics


class Metrics(unittest.TestCase):
    def setUp(self):
        global_metrics.metricsContainer.value.clear()
        self.it = Instance(Bolt())

    def register(self, name, metric, bucket=0):
        self.it.runner.context.register_metric(name, metric, bucket)
        return metric

    def test_counts_are_running_totals_whatever_the_bucket(self):
        words = self.register("words", metrics.CountMetric(), 60)
        kinds = self.register("kinds", metrics.MultiCountMetric())
        for _ in range(2):
            words.incr(2)
            kinds.incr("noun")
            global_metrics.incr("calls")
            found = self.it.metrics()
        self.assertEqual(found, {("words",): 4, ("kinds", "noun"): 2, ("auto_total", "calls"): 2})
        self.assertEqual({m["kind"] for m in self.it.ask("metrics")["metrics"]}, {"counter"})

    def test_a_mean_stands_for_its_bucket_and_goes_when_it_has_no_values(self):
        mean, seen = self.register("mean", metrics.MeanReducedMetric(), 10), []
        for now, values in [(100, [1, 3]), (105, [7]), (110, [9]), (120, [])]:
            for value in values:
                mean.update(value)
            with mock.patch("time.monotonic", return_value=now):
                seen.append(self.it.metrics().get(("mean",)))
        self.assertEqual(seen, [2, 2, 8, None])

    def test_gauges_by_key(self):
        self.register("depth", metrics.MultiAssignableMetrics()).update(3, 0.5)
        self.register("size", metrics.MultiMeanReducedMetric()).update("a", 4)
        self.register("level", metrics.AssignableMetrics(1)).update(2)
        self.assertEqual(self.it.metrics(), {("depth", "3"): 0.5, ("size", "a"): 4, ("level",): 2})
        self.assertEqual(self.it.metrics(), {("depth", "3"): 0.5, ("level",): 2})

    def test_a_name_is_made_fit_for_prometheus_and_taken_once(self):
        self.register("__emit-count/default", metrics.CountMetric())
        self.assertEqual(self.it.metrics(), {("emit_count_default",): 0})
        self.assertRaisesRegex(ValueError, "already", self.register, "emit.count.default", metrics.CountMetric())
        self.assertRaisesRegex(ValueError, "start with a letter", self.register, "9", metrics.CountMetric())

    def test_one_that_gives_no_number_is_named(self):
        self.register("mood", metrics.AssignableMetrics("fine"))
        self.assertRaisesRegex(TypeError, "the metric mood must give numbers", self.it.metrics)
