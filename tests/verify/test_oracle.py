"""What a patch may do to the tests. A row is a file, a piece of it, and its replacement."""

import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from faultlens.execution.results import Result
from faultlens.git.repository import Repository
from faultlens.verify.gates.oracle import Oracle
from support.repos import Repo

PY, JAVA, JS, GO = (
    "tests/test_cart.py",
    "src/test/java/shop/CartTest.java",
    "web/cart.test.ts",
    "cart/cart_test.go",
)
SNAP, PACKAGE, CJS = "web/__snapshots__/cart.test.ts.snap", "web/package.json", "web/check.js"
FILES = {
    PY: """
        from shop import total


        def test_total(cart):
            if cart:
                assert total(cart) == 3
            assert cart


        class TestEmpty:
            def test_zero(self):
                assert total([]) == 0
        """,
    "shop.py": '''
        def total(cart):
            """
            >>> total([1])
            1
            """
            return sum(cart)
        ''',
    "pyproject.toml": '[project]\nname = "shop"\n[tool.pytest.ini_options]\naddopts = "-q"\n',
    "run tests.sh": "pytest\n",
    JAVA: """
        package shop;

        import static org.junit.jupiter.api.Assertions.*;

        import org.junit.jupiter.api.Test;

        class CartTest {
            @Test
            void adds() {
                int total = Cart.total(1, 2); // Two items.
                assertEquals(3, total);
            }

            @Nested
            class Empty {
                @Test
                void isFree() { assertEquals(0, Cart.total()); }
            }
            // More.
        }
        """,
    "src/main/java/shop/Cart.java": "class Cart {}",
    "src/test/resources/cart.json": "[1, 2]",
    "pom.xml": """
        <project xmlns="http://maven.apache.org/POM/4.0.0">
          <properties><slow>nightly</slow><testng.version>7</testng.version></properties>
          <dependencies></dependencies>
          <build><plugins><plugin>
            <artifactId>maven-surefire-plugin</artifactId>
            <configuration><excludedGroups>${slow}</excludedGroups></configuration>
          </plugin></plugins></build>
        </project>
        """,
    "build.gradle": """
        version = '1.0'
        dependencies {
            testImplementation 'junit:junit:4.12'
        }
        tasks.named('test') {
            useJUnitPlatform()
        }
        """,
    JS: """
        import { total } from "./cart";

        describe("cart", () => {
          it("adds", () => {
            expect(total([1, 2]).amount).toBe(3);
          });
          // More.
        });
        """,
    CJS: 'const { test } = require("node:test");\ntest("loads", () => {});\n',
    SNAP: "// Jest Snapshot v1\n\nexports[`cart adds 1`] = `3`;\n",
    PACKAGE: """
        {"version": "1.0.0", "jest": {"setupFiles": ["<rootDir>/prepare.js"]},
         "scripts": {"test": "npm run unit", "unit": "jest", "lint": "eslint"}}
        """,
    "web/prepare.js": "globalThis.strict = true;\n",
    "web/vite.config.ts": 'export default { base: "/", test: { include: ["*.test.ts"] } };',
    GO: """
        package cart

        import "testing"

        func TestTotal(t *testing.T) {
        \tif len(Total()) != 3 { // Three items.
        \t\tt.Fatal("wrong")
        \t}
        }

        func ExampleTotal() {
        \tShow()
        \t// Output: 3
        }
        """,
    "cart/testdata/input.go": "package input\n",
}
END, MORE, CHANGED = None, "// More.", "changed or removed"
RUN, ALL, REPLACES = "are run", "for the existing tests too", "would replace"

ALLOWED = [
    (PY, END, "def test_more():\n    assert total([1]) == 1\n"),
    (PY, END, "    def test_total(self):\n        assert total([1]) == 1\n"),
    (PY, END, "import pytest\n@pytest.fixture\ndef big():\n    return [9]\n"),
    (PY, "import total", "import tax, total  # Both."),
    ("tests/test_new.py", END, "import pytest\npytestmark = pytest.mark.slow\n"),
    ("tests/conftest.py", END, "import pytest\n@pytest.fixture\ndef big():\n    return [9]\n"),
    ("shop.py", "sum(cart)", "sum(cart, 0)"),
    ("pyproject.toml", '"shop"', '"store"'),
    (JAVA, MORE, "@Test void total() { assertEquals(1, Cart.total(1)); }"),
    (JAVA, MORE, "@ParameterizedTest @ValueSource(ints = 1) void takes(int n) {}"),
    (JAVA, MORE, "private static final int MANY = 9; private int many() { return MANY; }"),
    (JAVA, MORE, "@Nested class Full { @BeforeEach void fill() {} @Test void adds() {} }"),
    (JAVA, "class Empty {", "class Empty { @Test void adds() {}"),
    (JAVA, "api.Test;", "api.Test;\nimport java.util.List;\nimport java.io.*;"),
    (JAVA, "; // Two items.\n", "; /* A pair. */\r\n\r\n"),
    ("src/test/java/shop/TaxTest.java", END, "class TaxTest { @BeforeEach void fill() {} }"),
    ("src/test/resources/tax.json", END, "[]"),
    ("pom.xml", "<dependencies>", "<dependencies><dependency><scope>test</scope></dependency>"),
    ("pom.xml", ">7<", ">8<"),
    ("pom.xml", "<configuration>", "<!-- Quick ones. -->\n<configuration>\n"),
    ("tax/pom.xml", END, "<project><properties><argLine>-ea</argLine></properties></project>"),
    ("build.gradle", "4.12'", "4.13'\n    testImplementation 'a:test:1'"),
    ("build.gradle", "'1.0'", "'1.1' // Not a test."),
    (JS, MORE, 'it("is free", () => { jest.spyOn(Date, "now"); expect({ only: 1 }); });'),
    (JS, MORE, 'it.each([1, 2])("takes %d", (n: number) => {});'),
    (JS, MORE, 'describe("full", () => { beforeEach(() => {}); it("adds", () => {}); });'),
    (JS, END, "const amount = 1;\nfunction big() {}\ntype Row = number[];\nconst f = jest.fn();"),
    (JS, "{ total }", "{ tax as levy, total }"),
    (JS, '"./cart";', '"./cart";\nimport fs, * as all from "node:fs";'),
    (CJS, "{ test }", "{ mock, test }"),
    (SNAP, END, "\nexports[`cart is free 1`] = `0`;\n"),
    ("web/tax.test.js", END, 'jest.mock("./cart"); beforeEach(() => {}); test("taxes", () => {});'),
    (PACKAGE, "1.0.0", "1.0.1"),
    (PACKAGE, "eslint", "biome"),
    ("web/vite.config.ts", '"/"', '"/shop"'),
    (GO, END, "func TestMore(t *testing.T) { t.Skip() }\nvar rows, more = 1, 2\ntype row int\n"),
    (GO, END, "var _ Store = (*fake)(nil)\nfunc (f *fake) Get() {}\n"),
    (GO, 'import "testing"', 'import (\n\t"fmt"\n\t"testing"\n)'),
    (GO, "// Three items.", "// A few."),
    ("cart/slow_test.go", END, "//go:build slow\n\npackage cart\nfunc TestSlow(t *testing.T) {}\n"),
    ("tax/tax_test.go", END, "package tax\nfunc TestMain(m *testing.M) { m.Run() }\n"),
]
REFUSED = [
    (PY, "== 3", "== 4", f"test_total is {CHANGED}"),
    (PY, "    assert cart\n", "        assert cart\n", CHANGED),
    (PY, "def test_total", "@pytest.mark.skip\ndef test_total", CHANGED),
    (PY, "== 0", ">= 0", f"TestEmpty.test_zero is {CHANGED}"),
    (PY, END, "def test_total():\n    pass\n", REPLACES),
    (PY, END, "spare = total = len\n", REPLACES),
    (PY, END, "@fixture(name='cart')\ndef other():\n    return [3]\n", REPLACES),
    (PY, END, "from fakes import *\n", REPLACES),
    (PY, END, "shop.total = len\n", ALL),
    (PY, END, "@fixture(autouse=True)\ndef calm():\n    pass\n", ALL),
    (PY, END, "pytestmark = skip\n", RUN),
    (PY, END, "    def setup_method(self):\n        skip()\n", RUN),
    (PY, END, "def (", "not valid Python"),
    ("tests/conftest.py", END, "collect_ignore = ['test_cart.py']\n", RUN),
    ("shop.py", "\n    1\n", "\n    2\n", "a doctest is changed"),
    ("pyproject.toml", "-q", "-k nothing", RUN),
    ("pytest.ini", END, "", RUN),
    ("pytest.py", END, "", "in place of the test runner"),
    ("run tests.sh", "pytest", "true", "tests read or run this file"),
    (JAVA, "(3, total)", "(total, total)", f"CartTest.adds() is {CHANGED}"),
    (JAVA, "(0, Cart", "(1, Cart", f"CartTest.Empty.isFree() is {CHANGED}"),
    (JAVA, "void adds", "@Disabled void adds", CHANGED),
    (JAVA, "class CartTest", "@Disabled class CartTest", CHANGED),
    (JAVA, "class CartTest", "class CartTest extends Lenient", CHANGED),
    (JAVA, "org.junit.jupiter.api.Test", "fake.Test", CHANGED),
    (JAVA, "// Two items.", "// \\u000a if (true) return;", CHANGED),
    (JAVA, MORE, "@BeforeEach void calm() { assumeTrue(false); }", RUN),
    (JAVA, MORE, "@org.junit.Before public void calm() {}", RUN),
    (JAVA, MORE, "@Rule public TestRule lenient = new Lenient();", RUN),
    (JAVA, MORE, "protected void setUp() {}", RUN),
    (JAVA, MORE, "static { Cart.fake = true; }", ALL),
    (JAVA, MORE, "CartTest() { assumeTrue(false); }", ALL),
    (JAVA, MORE, "static void assertEquals(int a, int b) {}", REPLACES),
    (JAVA, MORE, "static class Cart {}", REPLACES),
    (JAVA, "api.Test;", "api.Test;\nimport static fake.Lenient.assertEquals;", REPLACES),
    (JAVA, MORE, "void (", "not valid Java"),
    ("src/test/java/shop/Cart.java", END, "class Cart {}", "in place of src/main"),
    ("src/main/java/org/junit/Assert.java", END, "class Assert {}", "in place of the test runner"),
    ("src/test/resources/junit-platform.properties", END, "a=b", RUN),
    ("src/test/resources/cart.json", "2", "3", "tests read or run this file"),
    ("pom.xml", "<configuration>", "<configuration><excludes>*</excludes>", RUN),
    ("pom.xml", "<properties>", "<properties><skipTests>true</skipTests>", RUN),
    ("pom.xml", "nightly", "any()", RUN),
    ("pom.xml", "<build>", "<build><testSourceDirectory>none</testSourceDirectory>", RUN),
    ("pom.xml", "</project>", "", RUN),
    (".mvn/maven.config", END, "-DskipTests", RUN),
    ("build.gradle", "useJUnitPlatform()", "useJUnitPlatform(); exclude '**/Cart*'", RUN),
    ("build.gradle", END, "test.enabled = false", RUN),
    ("build.gradle", END, "tasks.withType(Test).configureEach\n{\n  onlyIf { false }\n}", RUN),
    ("gradle.properties", END, "systemProp.junit.jupiter.conditions.deactivate=*", RUN),
    (JS, "toBe(3)", "toBeDefined()", f'"cart"."adds" is {CHANGED}'),
    (JS, 'it("adds"', 'it.skip("adds"', CHANGED),
    (JS, "describe(", "xdescribe(", CHANGED),
    (JS, '"./cart"', '"./fake"', CHANGED),
    (JS, "{ total }", "{ fake as total }", CHANGED),
    (JS, MORE, 'it.only("is free", () => {});', RUN),
    (JS, MORE, 'describe("more", () => { fit("is free", () => {}); });', RUN),
    (JS, MORE, 'it("is free", () => { vi.mock("./cart"); });', RUN),
    (JS, MORE, "beforeEach(() => {});", ALL),
    (JS, MORE, "test.beforeEach(() => {});", ALL),
    (JS, MORE, 'const spy = jest.spyOn(cart, "total");', ALL),
    (JS, MORE, "function expect() {}", REPLACES),
    (JS, END, 'import "./lenient";', ALL),
    (JS, "import", "/** @jest-environment ./lenient */\nimport", ALL),
    (CJS, END, 'test("more", { only: true }, () => {});', RUN),
    (CJS, "() => {}", "{ skip: true }, () => {}", CHANGED),
    (SNAP, "`3`", "`4`", CHANGED),
    (SNAP, END, "exports[`cart adds 1`] = `4`;\n", REPLACES),
    ("web/tax.test.js", END, 'it.only("taxes", () => {});', "only some tests"),
    ("web/__mocks__/cart.js", END, "", RUN),
    ("web/jest.config.js", END, "module.exports = {};", RUN),
    ("web/vitest.config.mts", END, "export default {};", RUN),
    ("web/vite.config.ts", "*.test.ts", "none", RUN),
    ("web/prepare.js", "true", "false", CHANGED),
    (PACKAGE, '"npm run unit"', '"true"', RUN),
    (PACKAGE, '"unit": "jest"', '"unit": "jest -u"', RUN),
    (PACKAGE, '"jest": {', '"jest": {"testMatch": [], ', RUN),
    (GO, "!= 3", "< 0", f"TestTotal is {CHANGED}"),
    (GO, "\tif len", "\tt.Skip()\n\tif len", CHANGED),
    (GO, "Output: 3", "Output: 4", f"ExampleTotal is {CHANGED}"),
    (GO, "package cart", "//go:build never\n\npackage cart", RUN),
    (GO, END, "func TestMain(m *testing.M) {}\n", RUN),
    (GO, END, "func init() { fake = true }\n", RUN),
    (GO, END, "func len(any) int { return 3 }\n", RUN),
    (GO, END, "var _ = fake()\n", ALL),
    (GO, 'import "testing"', 'import (\n\t_ "lenient"\n\t"testing"\n)', RUN),
    ("cart/main_test.go", END, "package cart\nfunc TestMain(m *testing.M) {}\n", RUN),
    ("cart/testdata/input.go", END, "func More() {}\n", "tests read or run this file"),
]
RESULTS = [
    Result("shop.total", "passed", path="shop.py", is_doctest=True),
    Result("loads", "passed", path=CJS),
]


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    repo = Repo(tmp_path_factory.mktemp("project"))
    commit = repo.commit("Start", {path: textwrap.dedent(text) for path, text in FILES.items()})
    return Repository(repo.path, "project").tree(commit)


def objections(tree, path, old, new):
    content = (tree.read(path) or b"").decode()
    assert old is END or old in content
    changed = content + new if old is END else content.replace(old, new, 1)
    oracle = Oracle(tree, RESULTS, "sh './run tests.sh' && mvn -f pom.xml test", ".")
    return list(oracle.objections(path, changed.encode()))


@pytest.mark.parametrize(("path", "old", "new"), ALLOWED)
def test_allowed(tree, path, old, new):
    assert objections(tree, path, old, new) == []


@pytest.mark.parametrize(("path", "old", "new", "why"), REFUSED)
def test_refused(tree, path, old, new, why):
    assert why in "; ".join(objections(tree, path, old, new))


@pytest.mark.parametrize("path", [PY, JAVA, JS, GO, SNAP, CJS])
def test_a_test_file_may_not_be_removed(tree, path):
    assert list(Oracle(tree, RESULTS, "", ".").objections(path, None)) == ["it is removed"]


@given(st.text("ab '\"\\;&\n$(", max_size=20))
def test_any_command_still_protects_the_script_that_it_runs(tree, rest):
    assert Oracle(tree, [], f"sh run\\ tests.sh {rest}", ".").is_test("run tests.sh")


@given(st.sampled_from([PY, JAVA, JS, GO, SNAP]), st.integers(0, 30), st.text(max_size=5))
def test_a_file_that_is_cut_short_is_refused(tree, path, length, junk):
    new = tree.read(path)[:length] + junk.encode()
    assert list(Oracle(tree, [], "", ".").objections(path, new))
