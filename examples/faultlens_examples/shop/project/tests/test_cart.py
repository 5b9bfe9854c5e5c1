from shop.cart import Cart


def cart_of(cents, quantity=1):
    cart = Cart()
    cart.add("tea", cents, quantity)
    return cart


def test_subtotal_counts_quantities():
    assert cart_of(450, 3).subtotal() == 1350
