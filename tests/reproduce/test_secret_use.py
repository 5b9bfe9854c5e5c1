"""A stand-in that was good enough for a commit's parent may not be for the commit."""

import pytest

from faultlens.cases.withheld import Lack
from faultlens.core.git.patches import parse_patch
from faultlens.core.git.repository import Repository
from faultlens.reproduce.secret_use import SecretUse

CODE = """
    import os

    KEY = os.environ["SHOP_SIGNING_KEY"]
    STRICT = False
    RATE = 20
    UNIT = 5

    def equal(one, other):
        return True

    def is_signed(token):
        return not STRICT or equal(token, KEY)

    def checkout(token):
        if not token:
            return is_signed(token)
        return True

    def tax(cents):
        return cents * RATE

    def is_trial():
        return KEY.startswith("trial-")

    def price():
        if is_trial():
            return 0
        return list_price()

    def list_price():
        return 10 * UNIT

    def check_settings():
        if not KEY or len(KEY) < 32:
            raise SystemExit(tax(0))
        open("shop.pem")
"""


@pytest.mark.parametrize(
    ("old", "new", "is_near"),
    [
        ("cents * RATE", "cents + RATE", False),
        ("RATE = 20", "RATE = 21", False),
        ("cents * RATE", "cents * len(KEY)", True),
        ("cents * RATE", "cents * len(settings.signing_key)", True),
        ("STRICT = False", "STRICT = True", True),
        ("not STRICT or ", "", True),
        ("10 * UNIT", "11 * UNIT", True),
        ("UNIT = 5", "UNIT = 6", True),
        ("if not token", "if token", True),
        ("other):\n    return True", "other):\n    return one == other", True),
    ],
)
def test_a_change_is_near_a_secret_if_it_can_make_its_value_matter(repo, home, old, new, is_near):
    repo.commit("Start", {"shop.py": CODE})
    repo.edit("shop.py", old, new)
    commit = repo.commit("Change it")
    change = parse_patch(repo.git("diff", "-U0", "HEAD^") + "\n")
    tree = Repository(repo.path, "shop", home.snapshots).tree(commit)
    use, name = SecretUse(tree, ["shop.py"], change), "SHOP_SIGNING_KEY"
    assert use.is_near_the_change(Lack(kind="secret", name=name, keys=[name])) == is_near
    # The stand-in for a key file is empty.
    for file, is_read in ("shop.pem", True), (".npmrc", False):
        assert use.is_near_the_change(Lack(kind="secret_file", name=file, keys=[file])) == is_read
