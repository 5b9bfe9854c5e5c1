"""Each line of a sample that ends in a comment names the symbol that it belongs to."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from faultlens.core.source.symbols import outline

SAMPLES = {
    "cart.py": """
import os  # statement <module>
RATE: float = 0.2  # binding RATE
@dataclass  # statement Cart
class Cart:
    limit = 3  # binding Cart.limit
    @property  # function Cart.total
    def total(self):
        def price(item):
            return item.price  # function Cart.total.price
        return sorted(self.items, key=lambda item: 1)  # function Cart.total
""",
    "server.js": """
const cart = require("./cart");  // statement <module>
export const TAX = 0.2;  // binding TAX
const RATES = names.map((name) => { return 1; });  // binding RATES
app.post("/checkout", async (request, response) => {
  items.forEach((item) => {
    charge(item);  // function app.post("/checkout")
  });
  response.json({ retry: () => 1 });  // function app.post("/checkout")
});
function createApp() {
  express().use(json()).get(`/cart`, (request) => {
    return 1;  // function createApp.get("/cart")
  });
}
export const load = memoize(  // function load
  async function () {
    return 1;  // function load
  },
);
exports.total = (items) => 0;  // function total
Cart.prototype.add = function () {};  // function Cart.add
export default function () {}  // function default
class Till {
  static LIMIT = 3;  // binding Till.LIMIT
  open = () => {};  // function Till.open
}
const api = {
  size: 3,  // binding api
  get(id) {},  // function api.get
};
(function () {
  var HIDDEN = 1;  // binding HIDDEN
  function inner() {}  // function inner
})();
server.listen(3000, () => {
  log();  // function server.listen()
});
""",
    "shop.ts": """
export enum Colour { Red }  // binding Colour
export interface Item { price: number }  // statement <module>
namespace Tax {
  export const RATE: number = 1;  // binding Tax.RATE
  export function on(cents: number) {}  // function Tax.on
}
@Injectable()  // statement Shop
export class Shop {
  private readonly most: number = 3;  // binding Shop.most
  find<T>(id: T): void {}  // function Shop.find
}
export const same = <T,>(value: T): T => value;  // function same
""",
    "Price.tsx": """
export const Price = ({ cents }: Props) => (
  <b onClick={() => pay(cents)}>{cents}</b>  // function Price
);
""",
    "cart.go": """
package cart  // statement <module>
const (
	Small = iota  // binding Small
	Large  // binding Large
)
var (
	limit = 3  // binding limit
	round = func() {}  // function round
)
func (c *Cart[T]) Total() int {
	price := func() int {
		return 1  // function Cart.Total.price
	}
	defer func() {
		c.Unlock()  // function Cart.Total
	}()
}
func routes() {
	mux.HandleFunc("/pay", func(w http.ResponseWriter, r *http.Request) {
		pay()  // function routes.mux.HandleFunc("/pay")
	})
}
""",
    "Cart.java": """
public class Cart {
  static final int LIMIT = 3;  // binding Cart.LIMIT
  Function<Item, Long> price = item -> {
    return 1L;  // function Cart.price
  };
  @Override  // function Cart.total
  long total() {
    items.forEach(item -> {
      add(item);  // function Cart.total
    });
    new Runnable() {
      public void run() {}  // function Cart.total.run
    };
  }
  class Line {
    Line() {}  // function Cart.Line.Line
  }
  enum Size {
    SMALL(1);  // binding Cart.Size.SMALL
    static final int COUNT = 1;  // binding Cart.Size.COUNT
  }
  record Item(int cents) {
    Item {}  // function Cart.Item.Item
  }
}
""",
}


def described(symbol):
    kind = "function" if symbol.is_function else "binding" if symbol.is_binding else "statement"
    return f"{kind} {symbol.name}"


@pytest.mark.parametrize("path", SAMPLES)
def test_each_line_belongs_to_its_symbol(path):
    lines = enumerate(SAMPLES[path].split("\n"), 1)
    wanted = {n: said[1] for n, line in lines if (said := re.search(r"  (?:#|//) (.*)", line))}

    found = outline(path, SAMPLES[path].encode())

    assert {line: described(found.at(line)) for line in wanted} == wanted


@given(st.sampled_from(sorted(SAMPLES)), st.integers(0, 900), st.integers(0, 40))
def test_a_file_that_does_not_parse_still_has_an_outline(path, start, length):
    text = SAMPLES[path][:start] + SAMPLES[path][start + length :]

    for symbol in outline(path, text.encode()).symbols:
        assert symbol.name
        assert 1 <= symbol.first_line <= symbol.last_line <= text.count("\n") + 1
