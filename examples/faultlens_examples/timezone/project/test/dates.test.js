import assert from "node:assert/strict";
import { test } from "node:test";
import { firstOfNextMonth } from "../src/dates.js";

test("a plan bought in the middle of a month renews in the next", () => {
  assert.equal(firstOfNextMonth("2025-03-14"), "2025-04-01");
});

test("a plan bought on the first of a month renews in the next", () => {
  assert.equal(firstOfNextMonth("2025-03-01"), "2025-04-01");
});
