import unittest

from shop.cart import Cart


def cart_of(cents, quantity=1):
    cart = Cart()
    cart.add("tea", cents, quantity)
    return cart


class CartTest(unittest.TestCase):
    def test_subtotal_counts_quantities(self):
        self.assertEqual(cart_of(450, 3).subtotal(), 1350)
