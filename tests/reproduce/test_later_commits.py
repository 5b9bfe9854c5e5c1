"""A break that was mended and came back through files which the test never opens."""

import pytest

from support.projects import FEW_REPEATS, configure, investigate

pytestmark = pytest.mark.slow


def culprit(home, repo):
    configure(home, FEW_REPEATS)
    repo.commit("Later", {"README.md": "Later"})
    [case] = investigate(home, repo.path, until="reproduce").cases
    return case.culprit.commit


@pytest.mark.parametrize(
    "has_a_page", ["os.path.exists(f'docs/{rule}.md')", "f'{rule}.md' in os.listdir('docs')"]
)
def test_by_a_pages_name(home, repo, has_a_page):
    test = f"""
        import os
        from rules import RULES
        def test_pages():
            assert [rule for rule in RULES if not {has_a_page}] == []
    """
    repo.commit("Start", {"rules.py": "RULES = ['a']", "docs/a.md": "", "test_docs.py": test})
    repo.commit("Add a rule", {"rules.py": "RULES = ['a', 'b']"})
    repo.commit("Describe it", {"docs/b.md": ""})
    renamed = repo.commit("Rename its page", {"docs/b.md": None, "docs/long.md": ""})
    assert culprit(home, repo) == renamed


@pytest.mark.parametrize("page", ["docs/old.md", "OLD.md"])
def test_by_a_page_that_came_back(home, repo, page):
    test = f"""
        import os
        from rules import IS_RETIRED
        def test_page():
            assert os.path.exists('{page}') != IS_RETIRED
    """
    repo.commit("Start", {"rules.py": "IS_RETIRED = False", page: "", "test_docs.py": test})
    repo.commit("Retire the rule", {"rules.py": "IS_RETIRED = True"})
    repo.commit("Delete its page", {page: None})
    restored = repo.commit("Restore the page", {page: ""})
    assert culprit(home, repo) == restored


@pytest.mark.parametrize("page", ["README.md", "docs/listing.md"])
def test_by_a_pages_size(home, repo, page):
    test = f"""
        import os
        from store import LIMIT
        def test_size():
            assert os.path.getsize('{page}') < LIMIT
    """
    repo.commit("Start", {"store.py": "LIMIT = 90", page: "x" * 50, "test_docs.py": test})
    repo.commit("Lower the limit", {"store.py": "LIMIT = 4"})
    repo.commit("Trim the page", {page: "x"})
    grown = repo.commit("Say more", {page: "x" * 20})
    assert culprit(home, repo) == grown


def test_by_a_page_that_only_older_code_read(home, repo):
    test = "from mail import welcome\ndef test_mail():\n    assert 'Ann' in welcome('Ann')\n"
    mail = "def welcome(name):\n    return open('mail.md').read().replace('NAME', name)\n"
    repo.commit("Start", {"mail.py": mail, "mail.md": "Hello NAME", "test_mail.py": test})
    repo.edit("mail.py", "NAME", "USER")
    repo.commit("Rename the placeholder")
    repo.commit("Follow it", {"mail.md": "Hello USER"})
    repo.edit("mail.py", "mail.md", "mail.txt")
    moved = repo.commit("Send plain text", {"mail.txt": "Hello NAME"})
    repo.edit("mail.py", "name)\n", "name).strip()\n")
    repo.commit("Trim it")
    assert culprit(home, repo) == moved


def test_by_a_scripts_mode(home, repo):
    test = "from hooks import run\ndef test_hook():\n    run('tests/test_hook.sh')\n"
    hooks = "import subprocess\ndef run(path):\n    subprocess.check_call(['sh', path])\n"
    script = {"tests/test_hook.sh": "#!/bin/sh\n"}
    repo.commit("Start", {"hooks.py": hooks, "test_hooks.py": test} | script)
    repo.commit("Run hooks in any language", {"hooks.py": hooks.replace("'sh', ", "")})
    for mode in (0o755, 0o644):
        (repo.path / "tests/test_hook.sh").chmod(mode)
        last = repo.commit(f"Give the hook mode {mode:o}")
    assert culprit(home, repo) == last
