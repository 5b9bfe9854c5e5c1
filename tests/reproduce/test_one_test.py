"""A test file is cut down to one test and all that it needs."""

import pytest

from faultlens.core.source.symbols import parse
from faultlens.reproduce.one_test import cut_down

# In each, whatever has "new" in its name is for the other test alone.
FILES = {
    "test_shop.py": """
import os.path, newer
import pytest
from shop import fee, new_name as new_alias
from shop import (new_thing,)

@pytest.fixture(autouse=True)
def kept_fixture(): os.path.join("kept")
def kept_helper(): return fee(50)
def new_helper(): return new_alias(newer, new_thing)

class TestShop:
    def setUp(self): kept()
    def run(self): kept()
    @pytest.mark.parametrize("new", [1])
    def test_new(self, new): new_helper()
    def test_edge(self): assert kept_helper() == 0
""",
    "shop_test.go": """
package shop

import "example.com/newer/v2"
import (
    _ "kept/driver"
    newalias "strings"
    "testing"
)

func TestMain(m *testing.M) { kept() }
func keptHelper() int { return Fee(50) }
func TestNew(t *testing.T) { newer.Name(newalias.Title) }
func Test_edge(t *testing.T) { keptHelper() }
""",
    "shop.test.mjs": """
import { describe, it } from "node:test";
import { newName, fee } from "./shop.js";
import * as newer from "./newer.js";
const { newThing, keptThing } = require("./things");

describe("shop", () => {
  beforeEach(() => kept());
  it("new", () => newName(newer, newThing));
  it("test_edge", () => fee(keptThing));
});
""",
    "ShopTest.java": """
import org.junit.jupiter.api.*;
import shop.NewName;
import shop.KeptCart;

class ShopTest {
    @BeforeEach void start() { kept(); }
    @Test void newOne() { NewName.of(); }
    @Test void test_edge() { KeptCart.fee(50); }
}
""",
}


@pytest.mark.parametrize("path", FILES)
def test_only_what_other_tests_need_is_cut(path):
    whole = FILES[path]
    left = cut_down(path, whole.encode(), f"{path}::test_edge Test_edge").decode()
    assert not parse(path, left.encode()).has_error
    assert "new" not in left.lower()
    assert "_edge" in left
    assert left.lower().count("kept") == whole.lower().count("kept")
    assert left.count("\n") == whole.count("\n")
