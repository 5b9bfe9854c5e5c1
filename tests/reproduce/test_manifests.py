"""The version of a package, as each kind of manifest states it."""

import pytest

from faultlens.core.git.repository import Repository
from faultlens.execution.packages.installed import Package
from faultlens.execution.packages.specifiers import admits, is_exact
from faultlens.reproduce.manifests import Manifests, is_manifest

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


def specifiers(tree, package, *, of_node):
    manifests = Manifests(lambda _: tree, tree.revision)
    return manifests.specifiers(tree.revision, package, "node" if of_node else "python")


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
        ("^0.2.1", "0.2.9", "0.3.0"),
        ("^1.0.0 || ^3.0.0", "3.1.0", "2.0.0"),
        ("1 - 3", "3.4.0", "4.0.0"),
        ("==21.3", "21.3+cpu", "21.3rc1"),
    ],
)
def test_a_specifier_admits_some_versions(specifier, inside, outside):
    assert (admits(specifier, inside), admits(specifier, outside)) == (True, False)
    assert is_exact(specifier) == (specifier == "==21.3")


@pytest.mark.parametrize(
    "lock",
    [
        {"yarn.lock": 'pad@^1:\n  version "1.2.0"\n\npad@^2:\n  version "2.0.0"\n'},
        {
            "package-lock.json": '{"packages": {\n"node_modules/pad": {\n"version": "1.2.0"\n},\n'
            '"node_modules/a/node_modules/pad": {\n"version": "2.0.0"\n}}}'
        },
    ],
)
def test_of_several_locked_copies_the_one_in_that_place_is_asked_for(repo, lock):
    commit = repo.commit("Start", {"package.json": '{"dependencies": {"pad": "^1"}}', **lock})
    manifests = Manifests(Repository(repo.path, "shop").tree, repo.path)
    installed = Package("node", "pad", "2.0.0", repo.path / "node_modules/pad")
    assert manifests.asked(commit, installed) == ["1.2.0"]


def test_a_requirements_file_from_powershell_is_read(repo):
    content = "left-pad==1.2\r\nother==3\r\n".encode("utf-16")
    tree = Repository(repo.path, "shop").tree(repo.commit("Start", {"requirements.txt": content}))
    assert specifiers(tree, "left-pad", of_node=False) == {"==1.2": "requirements.txt"}


def test_tools_that_build_each_commit_with_its_own_versions_have_no_manifest_here():
    paths = ["Gemfile.lock", ".nvmrc", "Cargo.lock", "go.mod", "pom.xml", "docs/requirements.txt"]
    assert list(filter(is_manifest, paths)) == ["Gemfile.lock", ".nvmrc"]
