"""Recordings of real runs, and that rewritten code does what it did."""

import json
import subprocess
from pathlib import Path

import pytest

from faultlens.execution.runners.node.instrumenting import instrumented
from support.executors import executor_on
from support.tools import need

pytestmark = pytest.mark.slow("node")

CART = """\
class Cart {
  items = [];
  get trap() { throw new Error("a getter ran"); }
  async total(rate) {
    let sum = 0;
    for (const item of this.items) {
      sum += await price(item);
    }
    const due = Math.floor(sum * rate);
    return due;
  }
}
async function price(item) {
  await null;
  return item.price.cents;
}
"""
TESTS = """
it("adds up", async () => {
  const cart = new Cart();
  cart.items.push({ price: { cents: 5 } }, { name: "gift" });
  await cart.total(0.5);
});
it("is not chosen", () => new Cart().total(7).then(() => {}));
"""
TEST = "test/cart.test.js::adds up"
REQUIRES = 'const { Cart } = require("../cart");'
MOCKS = 'jest.mock("os", () => { return {} });'
TOOLS = {
    "jest": ("node", "jest", "cart.js", REQUIRES + MOCKS),
    "mocha": ("node", "mocha --check-leaks", "cart.js", REQUIRES),
    "vitest": ("node", "vitest", "cart.ts", 'import { it } from "vitest";'),
    "node": ("node-next", "node --test", "cart.ts", 'import { it } from "node:test";'),
    "ava": ("node-next", "ava", "cart.js", 'import it from "ava";'),
}


@pytest.mark.parametrize("tool", TOOLS)
def test_each_tool_gives_calls_lines_and_the_values_of_the_failure(home, repo, monkeypatch, tool):
    modules, script, path, head = TOOLS[tool]
    if modules == "node-next":
        monkeypatch.setenv("PATH", str(Path(need("node26/bin/node")).resolve().parent), prepend=":")
    (repo.path / "node_modules").symlink_to(Path(need(f"{modules}/node_modules/mocha")).parent)
    is_module = REQUIRES not in head
    cart = CART.replace("(rate)", "(rate: number): Promise<number>") if "ts" in path else CART
    manifest = {"type": "module" if is_module else "commonjs", "scripts": {"test": script}}
    files = {
        ".gitignore": "node_modules",
        "package.json": json.dumps(manifest),
        path: cart + ("export { Cart };" if is_module else "exports.Cart = Cart;"),
        "test/cart.test.js": head + f'import {{ Cart }} from "../{path}";' * is_module + TESTS,
    }
    repo.commit("Start", files)

    with executor_on(home, repo, None) as executor:
        suite = executor.record(executor.head, {TEST: "test"}, [])

    result = suite.results[TEST]
    assert suite.can_record and result.recording.is_whole
    assert (result.signature.type, result.stack.exceptions[0].frames[0].line) == ("TypeError", 15)
    _, test, total, first, second = result.recording.tree().walk()
    assert (test.symbol, total.symbol, total.path) == ('it("adds up")', "Cart.total", path)
    assert total.arguments == {
        "this": 'Cart {items: [{price: {cents: 5}}, {name: "gift"}]}',
        "rate": "0.5",
    }
    assert [(step.line, step.seen.get("sum")) for step in total.steps] == [
        (5, None), (6, "0"), (7, None), (6, "5"), (7, None)
    ]  # fmt: skip
    assert (first.result, first.caller, second.caller) == ("5", total.steps[2], total.steps[4])
    assert second.raised and second.result.startswith("TypeError: Cannot read")
    assert [(frame.symbol, frame.line) for frame in result.values] == [
        ("price", 15), ("Cart.total", 7), ('it("adds up")', 5)
    ]  # fmt: skip
    assert result.values[1].variables["item"] == '{name: "gift"}'
    assert result.values[1].variables["sum"] == "5"


def recorded(home, repo, code, tests, focus=()):
    head = 'const { it } = require("node:test"), lib = require("../lib.js");\n'
    manifest = '{"scripts": {"test": "node --test"}}'
    repo.commit("Start", {"package.json": manifest, "lib.js": code, "test/a.js": head + tests})
    with executor_on(home, repo, None) as executor:
        suite = executor.record(executor.head, {"test/a.js": "file"}, focus)
    return {test.rpartition("::")[2]: result for test, result in suite.results.items()}


def test_values_are_bounded_and_none_of_the_projects_code_runs_for_them(home, repo):
    tests = """it("looks", () => {
      const ran = () => process.exit(1), ring = { get lazy() { ran() }, toString: ran };
      ring.self = ring;
      class Bag extends Set { [Symbol.iterator]() { ran() } get size() { ran() } }
      const traps = new Proxy({}, { get: () => ran }), spy = new Proxy({}, traps);
      const bytes = [Buffer.from("hunter2 again"), new Uint8Array([1, 2])];
      const [bag, map] = [new Bag([1]), new Map([[1n, -0]])];
      lib.take(ring, spy, Object.create(spy), bag, map, bytes, "ab ".repeat(999));
    });
    it("calls back", (t, done) => {
      const wanted = 3;
      done(new Error("not " + wanted));
    });"""

    code = "exports.take = (ring, spy, heir, bag, map, bytes, long) => {};"
    results = recorded(home, repo, code, tests)

    take = list(results["looks"].recording.tree().walk())[-1]
    assert len(long := take.arguments.pop("long")) <= 1000 and long.endswith("…")
    assert take.arguments == {
        "ring": "{lazy: …, toString: [Function ran], self: [Circular]}",
        "spy": "Proxy {…}",
        "heir": "{}",
        "bag": "Bag {1}",
        "map": "Map {1n => -0}",
        "bytes": '[Buffer "hunter2 again", Uint8Array [1, 2]]',
    }
    assert (results["looks"].outcome, results["looks"].values) == ("passed", [])
    assert results["calls back"].values[0].variables["wanted"] == "3"


def test_a_servers_work_counts_for_the_line_that_waits_for_it(home, repo):
    code = """exports.serve = () => require("http").createServer(function answer(_, response) {
      response.writeHead(404, { connection: "close" }).end();
    }).listen(0, "127.0.0.1").unref();"""
    tests = """it("serves", async (t) => {
      const server = lib.serve();
      await require("events").once(server, "listening");
      await t.test("asks", async () => {
        const response = await fetch(`http://127.0.0.1:${server.address().port}`);
      });
    });"""

    _, asks, answer = recorded(home, repo, code, tests)["asks"].recording.tree().walk()

    assert (answer.symbol, answer.caller) == ("serve.answer", asks.steps[0])
    assert asks.seen_at_end["response"] == "Response {status: 404, …}"


def test_large_values_in_a_loop_do_not_use_up_the_recording(home, repo):
    tests = """it("sums", () => {
      const rows = Array(9000).fill("a row ".repeat(9)), more = rows, most = rows;
      for (const row of rows)
        lib.count += [rows, more, most].length;
    });"""

    assert recorded(home, repo, "", tests, ["test/a.js"])["sums"].recording.is_whole


def test_hot_functions_and_long_loops_are_left_out_and_still_have_values(home, repo):
    code = """function step(n) {
      if (n === 9000) throw new RangeError("too far");
    }
    exports.walk = function () {
      for (let n = 0; ; n++) {
        step(n);
      }
    };"""

    result = recorded(home, repo, code, 'it("walks", () => lib.walk());')["walks"]

    assert result.recording.is_whole and result.recording.skipped == {("lib.js", "step")}
    assert len(result.recording.events) < 5000
    _, _, walk = result.recording.tree(dict.fromkeys(result.recording.skipped, 0)).walk()
    assert (walk.has_lines, walk.result) == (False, "RangeError: too far")
    assert [frame.variables for frame in result.values[:2]] == [{"n": "9000"}] * 2


AWKWARD = r"""
class A { constructor(x) { this.x = x } }
class B extends A { #p = 1; f = () => this.#p
  constructor() { const x = 2; super(x) // after
  } static { B.s = 1 } }
function strict() { "use strict"; return this }
function twice() { var f = 1; function f() {} return f }
function loops(out = []) {
  outer: for (const a of [1, 2, 3]) for (var b in "xy") if (b > 0) continue outer; else out.push(a)
  for (;;) break
  let i = 0; do i++; while (i < 3)
  if (i) for (const c of [4]) out.push(c); else out.push("never") // why
  switch (i) { case 3: let z = 5; out.push(z); default: }
  try { null.x } catch ({ name }) { out.push(name) } finally { out.push(i) }
  return(out)
}
function* pairs() { const got = yield; yield* [got, yield(1)] }
const named = () => () => {}, object = (a) => ({ a }), shown = (a) => a + 1
async function main() {
  const g = pairs(), out = [g.next(), g.next(7), g.next(8), g.next()]
  for await (const n of [Promise.resolve(1)]) out.push(n + await(2) + await await 3)
  await Promise.reject(4).catch(async (e) => out.push(await e))
  const copy = require("vm").runInNewContext(`(${shown})(1)`)
  return [out, new B().f(), B.s, strict(), twice(), loops(), named().name, object(1), copy]
}
main().then((all) => console.log(JSON.stringify(all), new Error().stack.match(/:(\d+):/)[1]))
"""


@pytest.mark.parametrize("is_recording", [False, True])
def test_rewritten_code_does_what_it_did_on_the_same_lines(tmp_path, is_recording):
    functions = []
    rewritten = instrumented("a.js", AWKWARD.encode(), functions, is_type_checked=True)
    collector = Path(instrumented.__code__.co_filename).with_name("collector")
    table = json.dumps([["a.js", function.symbol, function.line] for function in functions])
    (tmp_path / "start.js").write_text(
        f"""const {{ Recorder }} = require({json.dumps(str(collector / "recorder.cjs"))});
        const recorder = new Recorder({table}, []);
        globalThis.$fl = (number) => recorder.enter(number);"""
        * is_recording
    )

    def printed(code):
        (tmp_path / "a.js").write_bytes(code)
        return subprocess.check_output(["node", "-r", "./start.js", "a.js"], cwd=tmp_path)

    assert len(functions) > 10
    assert printed(rewritten) == printed(AWKWARD.encode())
