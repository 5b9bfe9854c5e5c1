"""A project with tests in every form that `oracle_intact` protects."""

from faultlens.execution.results import TestResult

# In place of a piece to replace: the new text is added at the end.
END = None
PY, JAVA, JS, GO = (
    "tests/test_cart.py",
    "src/test/java/shop/CartTest.java",
    "web/cart.test.ts",
    "cart/cart_test.go",
)
SNAP, PACKAGE, CJS = "web/__snapshots__/cart.test.ts.snap", "web/package.json", "web/check.js"
ROWS, JAVA_ROWS = "tests/test_rows.py", "src/test/java/shop/RowsTest.java"
JS_ROWS, GO_ROWS = "web/rows.test.js", "cart/rows_test.go"
RUST, IN_SOURCE, CMAKE = "src/lib.rs", "web/twice.ts", "CMakeLists.txt"
COMMAND = (
    "sh './run tests.sh' && mvn -f pom.xml test && make check && ctest && cc src/kv.c"
    " && pytest -c ci.ini single.py && python tool.py"
)
FILES = {
    ROWS: """
        import pytest
        import shop
        NAMES = {"a": 1, "b": 2}
        WANT = [1]
        @pytest.mark.parametrize("days,want", [(0, 0), (5, 10)])
        def test_fee(days, want):
            assert shop.fee(days) in [1, 2]
        def test_names():
            assert shop.sizes() == WANT
            assert shop.totals() == load("data/totals.json")
            assert shop.start("settings.yaml")
            expected = load("data/report.txt")
            for name, size in NAMES.items():
                assert shop.size(name) == size
        """,
    JAVA_ROWS: '''
        class RowsTest {
          @ParameterizedTest @CsvSource({"1, 1"}) void a(int n, int m) {}
          @ParameterizedTest @MethodSource("rows") void b(int n, int m) {}
          static Stream<Arguments> rows() { return Stream.of(Arguments.of(3, 3)); }
          @ParameterizedTest @CsvSource(textBlock = """
          5, 5
          """) void c(int n, int m) {}
        }
        ''',
    JS_ROWS: """
        test.each([[1, 1]])("a", (n, m) => {});
        const rows = [{ n: 3 }];
        for (const { n } of rows) test(`b ${n}`, () => {});
        test.each`
        n
        ${5}
        `("c", () => {});
        """,
    GO_ROWS: """
        package cart
        func TestRows(t *testing.T) {
        tests := []struct{ n, want int }{
        {1, 1},
        }
        for _, tt := range tests { t.Run("", func(t *testing.T) {}) }
        }
        """,
    RUST: """
        mod more;
        /// ```
        /// assert_eq!(half(2), 1);
        /// ```
        pub fn half(n: u8) -> u8 { n / 2 }

        #[cfg(test)]
        mod tests {
            use super::*;

            #[test]
            fn even() {
                assert_eq!(half(4), 2);
            }
        }
        """,
    "Cargo.toml": '[package]\nname = "half"\nversion = "0.1.0"\n',
    IN_SOURCE: """
        export const twice = (n: number) => n * 2;
        if (import.meta.vitest) {
          const { it, expect } = import.meta.vitest;
          it("doubles", () => { expect(twice(1)).toBe(2); });
        }
        """,
    "single.py": "def twice(n):\n    return n * 2\ndef test_twice():\n    assert twice(1) == 2\n",
    "tool.py": "print(open('rates.json').read())\n",
    CMAKE: "add_executable(test_kv tests/test_kv.c src/kv.c)\nadd_test(NAME kv COMMAND test_kv)\n",
    "Makefile": (
        "CFLAGS = -O2\nWHICH = --all\nkv: src/kv.c\n\t$(CC) $(CFLAGS) -o kv src/kv.c\n"
        "check: unit\nunit: kv\n\t./kv $(WHICH) | diff - out.txt\n"
    ),
    "checking.py": "def agree(a, b):\n    assert a == b\n",
    "cart/check.go": 'package cart\nimport "testing"\nfunc Same(t *testing.T) { t.Fail() }\n',
    "src/kv.c": "int kv(void) { return 1; }\n",
    "src/self.c": "int f(void) { return 1; }\nint main(void) {\n  assert(f() == 1);\n}\n",
    "tests/test_kv.c": "int main(void) {\n    assert(kv() == 1);\n}\n",
    "ci.ini": "[pytest]\naddopts = -q\n",
    **dict.fromkeys(["out.txt", "data/totals.json", "data/report.txt", "rates.json"], "1\n"),
    **dict.fromkeys(["settings.yaml", "unknown.dat", "README.md"], "1\n"),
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
RESULTS = [
    TestResult("shop.total", "passed", path="shop.py", is_doctest=True),
    TestResult("loads", "passed", path=CJS),
    TestResult("doubles", "passed", path=IN_SOURCE),
    TestResult("single.py::test_twice", "passed", path="single.py"),
]


def edited(tree, path, old, new):
    content = (tree.read(path) or b"").decode()
    assert old is END or old in content
    return (content + new if old is END else content.replace(old, new, 1)).encode()
