from orders.database import query


def place(order):
    sku = order["sku"]
    note = order.get("note", "")
    insert = "INSERT INTO orders (sku, note) VALUES (:'sku', :'note') RETURNING id"
    return int(query(insert, sku=sku, note=note))
