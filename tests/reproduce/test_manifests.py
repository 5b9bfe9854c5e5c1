"""The version of a package, as each kind of manifest states it."""

import pytest

from faultlens.core.git.repository import Repository
from faultlens.reproduce.manifests import admits, is_exact, is_manifest, specifiers

PYTHON = {
    "requirements.txt": (
        "# left-pad==0.1\nLeft_Pad[fast]==1.2 ; os_name != 'nt'\nleft-pad-x==3",
        "==1.2",
    ),
    "pyproject.toml": ('dependencies = ["other==9", "left-pad>=1.2, <2", "more==8"]', ">=1.2,<2"),
    "sub/pyproject.toml": ('left-pad = { version = "^1.2", optional = true }', "^1.2"),
    "uv.lock": (
        'name = "app"\nversion = "9"\ndependencies = [\n    { name = "left-pad" },\n]\n\n'
        '[[package]]\nname = "left-pad"\nversion = "1.2"\n',
        "1.2",
    ),
    "Pipfile.lock": ('"left-pad": {\n "hashes": [\n "0"\n ],\n "version": "==1.2"\n},', "==1.2"),
    "deps/pins.txt": ("Thanks to left-pad 3 things work.\nleft-pad==1.2\n", "==1.2"),
    "environment.yml": ("dependencies:\n  - left-pad=1.2\n", "1.2"),
}  # fmt: skip
NODE = {
    "package.json": ('{"dependencies": {"@x/left-pad": "7", "left-pad": "~1.2.0"}}', "~1.2.0"),
    "package-lock.json": ('"node_modules/left-pad": {\n  "version": "1.2.0",\n},', "1.2.0"),
    "yarn.lock": ('left-pad@1.2.0:\n  version "1.2.0"\n\nother@1:\n  version "1.9"\n', "1.2.0"),
    "pnpm-lock.yaml": ("packages:\n\n  left-pad@1.2.0:\n    resolution: {}\n\n", "1.2.0"),
}


@pytest.mark.parametrize("name", PYTHON | NODE)
def test_the_specifier_is_read(repo, name):
    text, wanted = (PYTHON | NODE)[name]
    tree = Repository(repo.path, "shop").tree(repo.commit("Start", {name: text.encode()}))
    assert specifiers(tree, "left-pad", of_node=name in NODE) == {wanted: name}
    assert not specifiers(tree, "left-pad", of_node=name not in NODE)


@pytest.mark.parametrize(
    ("specifier", "inside", "outside"),
    [
        ("==21.3", "21.3.0", "24.1"),
        ("==21.3", "21.3", "21.3.1"),
        (">=1.2,<2", "1.10", "2.0"),
        ("^1.2.0", "1.9.1", "2.0.0"),
        ("~=1.4.2", "1.4.9", "1.5.0"),
        ("==1.*", "1.7", "2.1"),
    ],
)
def test_a_specifier_admits_some_versions(specifier, inside, outside):
    assert (admits(specifier, inside), admits(specifier, outside)) == (True, False)
    assert is_exact(specifier) == (specifier == "==21.3")


def test_a_requirements_file_from_powershell_is_read(repo):
    content = "left-pad==1.2\r\nother==3\r\n".encode("utf-16")
    tree = Repository(repo.path, "shop").tree(repo.commit("Start", {"requirements.txt": content}))
    assert specifiers(tree, "left-pad", of_node=False) == {"==1.2": "requirements.txt"}


def test_tools_that_build_each_commit_with_its_own_versions_have_no_manifest_here():
    paths = ["Gemfile.lock", ".nvmrc", "Cargo.lock", "go.mod", "pom.xml", "docs/requirements.txt"]
    assert list(filter(is_manifest, paths)) == ["Gemfile.lock", ".nvmrc"]
