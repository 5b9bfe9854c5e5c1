interface Item {
  price?: { net: number };
}

export function price(item: Item): number {
  return item.price!.net;
}

price({});
