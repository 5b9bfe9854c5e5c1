import pytest

from faultlens.execution.missing_modules import MissingModule, missing_modules, uninstalled_package


@pytest.mark.parametrize(
    ("message", "found"),
    [
        ("No module named 'redis'", ["redis"]),
        ("/usr/bin/python3: No module named pytest", ["pytest"]),
        ("No module named 'werkzeug.contrib'", ["werkzeug"]),
        ("Cannot find module 'lodash.merge/fp' from 'a.js'", ["lodash.merge"]),
        ("Cannot find package '@acme/money' imported from a.js", ["@acme/money"]),
        ('Failed to resolve import "vue" from "a.js"', ["vue"]),
        ("Cannot find module './cart'", []),
        ("Cannot find module '@/cart'", []),
    ],
)
def test_the_package_is_named(message, found):
    assert [missing.package for missing in missing_modules(message)] == found


@pytest.mark.parametrize(
    ("path", "is_own"),
    [("src/redis/a.py", True), ("redis.ts", True), ("redis.conf", False), ("my_redis.py", False)],
)
def test_only_code_of_that_name_makes_a_module_the_projects_own(path, is_own):
    assert MissingModule("redis").is_among([path]) is is_own


def test_a_submodule_or_a_quoted_error_is_no_uninstalled_package():
    assert uninstalled_package("No module named 'redis'") == MissingModule("redis")
    assert uninstalled_package("No module named 'werkzeug.contrib'") is None
    assert uninstalled_package("assert 'ok' == \"No module named 'redis'\"") is None
