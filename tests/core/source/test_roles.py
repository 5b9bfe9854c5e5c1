import pytest

from faultlens.core.source.roles import is_test_path

TESTS = """
    tests/helpers.py shop/test_cart.py conftest.py cart/cart_test.go cart/testdata/a.json
    src/cart.test.tsx src/cart.spec.mjs src/app.e2e-spec.ts test.js lib/cart-test.js
    src/__mocks__/fs.js src/__snapshots__/cart.test.js.snap jest.setup.ts src/setupTests.js
    core/src/test/java/a/CartTest.java core/src/integrationTest/java/a/CartIT.java
    core/src/testFixtures/java/a/Carts.java
"""
PRODUCT = """
    shop/latest.py shop/testing/client.py cart/contest.go src/latest.js src/openapi-spec.ts
    src/testimonials/list.tsx core/src/main/java/org/shop/test/Fake.java src/main/java/AbTest.java
    src/it/messages.json
"""


@pytest.mark.parametrize("path", TESTS.split())
def test_test_code(path):
    assert is_test_path(path)


@pytest.mark.parametrize("path", PRODUCT.split())
def test_product_code(path):
    assert not is_test_path(path)
