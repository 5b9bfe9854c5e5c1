import pytest

from faultlens.core.settings import Redaction
from faultlens.store.redaction.redactor import Redactor
from support.secrets import BY_SHAPE, PASSWORD, PRIVATE_KEY

TOKEN = BY_SHAPE[0][1]


def diff(path, *lines):
    header = f"diff --git a/{path} b/{path}\n--- a/{path}\n+++ b/{path}\n@@ -1 +1 @@\n"
    return header + "".join(f"{line}\n" for line in lines)


DUMMY = diff("tests/test_a.py", '+login(name="bob", password="hunter2")')
PATCHES = {
    "dummy in a test": (False, DUMMY),
    "dummy URL in a Go test": (False, diff("db_test.go", '+dsn := "postgres://u:pw1234@db/x"')),
    "context": (False, diff("a.py", f' KEY = "{TOKEN}"', "-n = 1", "+n = 2")),
    "removed": (False, diff("a.py", f'-KEY = "{TOKEN}"', '+KEY = environ["KEY"]')),
    "edited line": (False, diff("a.py", f'-f("{TOKEN}", 1)', f'+f("{TOKEN}", 2)')),
    "moved": (False, diff("a.py", f'-K = "{TOKEN}"') + diff("b.py", f'+K = "{TOKEN}"')),
    "token in a test": (True, diff("tests/test_a.py", f'+KEY = "{TOKEN}"')),
    "key in a test": (True, diff("tests/k", *(f"+{line}" for line in PRIVATE_KEY.split("\n")))),
    "known value in a test": (True, diff("tests/test_a.py", f'+login("{PASSWORD}")')),
    "password in the product": (True, DUMMY + diff("db.py", '+connect(password="hunter2")')),
    "message": (True, f"Subject: Try {TOKEN}\n\n{DUMMY}"),
}


@pytest.mark.parametrize("name", PATCHES)
def test_a_patch_is_judged_by_what_it_adds(name, monkeypatch):
    monkeypatch.setenv("SHOP_PASSWORD", PASSWORD)
    expected, patch = PATCHES[name]
    assert Redactor(b"k" * 32, Redaction()).adds_secret(patch) is expected
