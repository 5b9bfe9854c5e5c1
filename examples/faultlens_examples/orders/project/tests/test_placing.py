import unittest

from orders.database import query
from orders.placing import place


class PlacingTest(unittest.TestCase):
    def test_an_order_keeps_its_note(self):
        number = place({"sku": "mug", "note": "leave at the door"})
        note = query("SELECT note FROM orders WHERE id = :number", number=number)
        self.assertEqual(note, "leave at the door")
