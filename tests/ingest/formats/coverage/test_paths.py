import pytest
from hypothesis import given
from hypothesis import strategies as st

from faultlens.core.source.paths import PathMatcher

FILES = [
    "utils.py",
    "index.js",
    "server.go",
    "json/decoder.py",
    "lib/index.js",
    "shop/utils.py",
    "shop/__init__.py",
    "shop/requests/models.py",
    "src/till/pay.py",
    "tools/six.py",
    "backend/orders/api.py",
    "docs/café menu.py",
    "packages/a/src/main.ts",
    "packages/b/src/main.ts",
    "packages/b/src/only.ts",
    "services/cart/store/db.go",
    "vendor/x/y.go",
    "core/src/main/java/shop/util/Assert.java",
]


@pytest.mark.parametrize(
    ("reported", "path"),
    [
        ("utils.py", "utils.py"),
        ("./shop/../utils.py", "utils.py"),
        ("/builds/group/app/shop/utils.py", "shop/utils.py"),
        ("/home/runner/work/shop/shop/utils.py", "utils.py"),
        ("D:\\a\\shop\\shop\\shop\\utils.py", "shop/utils.py"),
        ("file:///C:/ci/docs/caf%C3%A9%20menu.py", "docs/café menu.py"),
        ("webpack://app/./lib/index.js?1f", "lib/index.js"),
        ("../../lib/index.js", "lib/index.js"),
        ("/app/orders/api.py", "backend/orders/api.py"),
        ("src/only.ts", "packages/b/src/only.ts"),
        ("/ci/.venv/lib/python3.11/site-packages/till/pay.py", "src/till/pay.py"),
        ("C:\\Python311\\Lib\\site-packages\\shop\\utils.py", "shop/utils.py"),
        ("example.com/app/server.go", "server.go"),
        ("example.com/carts/v2/store/db.go", "services/cart/store/db.go"),
        ("/go/src/app/server.go", "server.go"),
        ("/ci/vendor/x/y.go", "vendor/x/y.go"),
        ("shop/util/Assert.java", "core/src/main/java/shop/util/Assert.java"),
    ],
)
def test_a_path_finds_its_file(reported, path):
    assert PathMatcher(FILES).match(reported) == path


@pytest.mark.parametrize(
    "reported",
    [
        "/ci/.venv/lib/python3.11/site-packages/requests/utils.py",
        "/usr/lib/python3/dist-packages/requests/models.py",
        "/ci/.venv/lib/python3.11/site-packages/six.py",
        "requests/utils.py",
        "/usr/lib/python3.11/json/decoder.py",
        "C:\\hostedtoolcache\\windows\\Python\\3.11.9\\x64\\Lib\\json\\decoder.py",
        "/ci/node_modules/x/index.js",
        "node_modules/x/lib/index.js",
        "node:internal/lib/index.js",
        "/usr/local/go/src/net/http/server.go",
        "net/http/server.go",
        "/root/go/pkg/mod/google.golang.org/grpc@v1.60.0/server.go",
        "google.golang.org/grpc@v1.60.0/server.go",
        "org/junit/util/Assert.java",
        "/ci/packages/a/src/only.ts",
        "/elsewhere/api.py",
        "",
    ],
)
def test_other_code_is_not_taken_for_the_repositorys(reported):
    assert PathMatcher(FILES).candidates(reported) == []


def test_a_path_that_fits_several_files_matches_none():
    matcher = PathMatcher(FILES)
    assert matcher.match("src/main.ts") is None
    assert len(matcher.candidates("src/main.ts")) == 2


@given(st.text(), st.sampled_from(FILES))
def test_any_text_matches_a_file_or_nothing(start, path):
    assert PathMatcher(FILES).match(start + path) in (*FILES, None)
