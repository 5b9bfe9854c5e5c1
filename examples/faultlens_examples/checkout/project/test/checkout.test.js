const assert = require("node:assert/strict");
const { test } = require("node:test");
const { checkout } = require("../src/checkout");

const span = { event() {} };

test("adds up the items", () => {
  const order = { currency: "eur", items: [{ cents: 1250 }, { cents: 300 }] };
  assert.equal(checkout(order, span).total, "€15.50");
});
