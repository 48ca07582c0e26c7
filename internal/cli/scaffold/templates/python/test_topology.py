import unittest

from topology import Locate, Total

from egret import Reject
from egret.testing import BoltTester


class TopologyTest(unittest.TestCase):
    def test_an_order_without_cents_is_rejected(self) -> None:
        locate = BoltTester(Locate(), fields=["customer", "cents"])
        self.assertEqual(locate.process(4, 250), [("north", 250)])
        with self.assertRaises(Reject):
            locate.process(4, None)

    def test_each_region_is_summed_through_a_checkpoint(self) -> None:
        total = BoltTester(Total(), fields=["region", "cents"])
        total.process("north", 250)
        total.process("east", 999)
        total.checkpoint()
        self.assertEqual(total.process("north", 100), [("north", 350)])
