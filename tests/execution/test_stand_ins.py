"""A stand-in replaces the whole of a secret, and nothing else."""

import re

import pytest

from faultlens.core.settings import Redaction
from faultlens.execution.stand_ins import copy_stand_in, variable_stand_in
from faultlens.store.redaction.redactor import Redactor
from support.executors import executor_on

UNLIKE_A_WORD = [
    "(u&x2!k3$9x!v0q@7zr#m2w^e8(ub5)t_hy6+n1c=pj4",
    "wxyz qrst ijkl mnop",
    "[q7&n=z4pw1",
]


@pytest.fixture
def redactor():
    return Redactor(bytes(32), Redaction())


def copied(tmp_path, redactor, text, name=".env", committed=()):
    (tmp_path / name).write_text(text)
    copy_stand_in(tmp_path / name, tmp_path / "copy" / name, redactor, committed)
    return (tmp_path / "copy" / name).read_text()


@pytest.mark.parametrize("secret", UNLIKE_A_WORD)
def test_all_of_a_value_is_replaced_whatever_it_holds(tmp_path, redactor, secret):
    line = copied(tmp_path, redactor, f"SECRET_KEY={secret} # Yours\n")
    other = line.removeprefix("SECRET_KEY=").removesuffix(" # Yours\n")
    assert other == variable_stand_in("SECRET_KEY", secret, redactor)
    assert [
        old for old, new in zip(secret, other, strict=True) if old == new and old.isalnum()
    ] == []


@pytest.mark.parametrize("secret", UNLIKE_A_WORD)
def test_all_of_a_granted_value_is_redacted(redactor, secret):
    redactor.learn(f"SECRET_KEY={secret}\n")
    assert redactor.text(f"got {secret}") == f"got {redactor.placeholder(secret)}"


def test_a_password_that_is_a_word_is_replaced_only_where_it_is_the_password(tmp_path, redactor):
    text = "MODE=test\nDB_PASSWORD=test\nURL=postgres://postgres:postgres@localhost/latest\n"
    assert re.fullmatch(
        r"MODE=test\nDB_PASSWORD=(?!test)\w{4}\n"
        r"URL=postgres://postgres:(?!postgres)\w{8}@localhost/latest\n",
        copied(tmp_path, redactor, text),
    )


def test_what_says_the_kind_of_secret_is_kept(redactor):
    other = variable_stand_in("APP_KEY", "base64:2fl+Ktvkfl+Fuz4Qp/A75G2RTiWVA=", redactor)
    assert (other[:7], "Ktvkfl" in other) == ("base64:", False)


def test_a_committed_example_is_no_secret(tmp_path, redactor):
    text = "API_KEY=for-tests-1234\n"
    assert copied(tmp_path, redactor, text, committed={text.strip()}) == text
    assert copied(tmp_path, redactor, text) != text


def test_code_that_fetches_a_secret_stays_as_it_is(tmp_path, redactor):
    code = 'SECRET_KEY = os.environ["SECRET_KEY"]\n'
    assert copied(tmp_path, redactor, code, "env.py") == code


def test_a_copy_of_a_committed_file_holds_no_secret(home, repo):
    data = '{"password": "%s"}'
    repo.commit("Start", {".gitignore": "target", "data/login.json": data % "kX93mQ7vLp20Zr"})
    copies = {"same": "kX93mQ7vLp20Zr", "filled": "Tq81nW5cHd64Ys"}
    repo.write({f"target/{name}/login.json": data % word for name, word in copies.items()})
    with executor_on(home, repo, "true") as executor:
        stand_ins = executor.withheld.stand_ins
        stand_ins.path(repo.path / "target")
        assert list(stand_ins.secret_files) == [repo.path / "target/filled/login.json"]
