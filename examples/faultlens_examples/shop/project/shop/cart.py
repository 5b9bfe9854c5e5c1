class Cart:
    def __init__(self):
        self.items = []

    def add(self, name, cents, quantity=1):
        self.items.append((name, cents, quantity))

    def subtotal(self):
        return sum(item[1] * item[2] for item in self.items)
