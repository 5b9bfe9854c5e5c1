"""One of several bumps is taken back in the manifests of Go, Maven and Cargo."""

import pytest

from faultlens.core.git.repository import Repository
from faultlens.execution.clone import ScratchClone
from faultlens.reproduce.build_pins import bumps, taken_back


def go(pad, other):
    return {"go.mod": f"module x.io/shop\n\nrequire (\n\tx.io/pad v{pad}\n\tx.io/b v{other}\n)\n"}


def maven(pad, other):
    def dependency(name, version):
        return (
            f"<dependency>\n<groupId>x</groupId>\n<artifactId>{name}</artifactId>\n"
            f"<version>{version}</version>\n</dependency>\n"
        )

    listed = dependency("pad", "${pad.version}") + dependency("b", other)
    properties = f"<properties>\n<pad.version>{pad}</pad.version>\n</properties>"
    return {
        "pom.xml": f"<project>{properties}</project>",
        "app/pom.xml": f"<project><dependencies>\n{listed}</dependencies></project>",
    }


def cargo(pad, other):
    lock = "".join(
        f'\n[[package]]\nname = "{name}"\nversion = "{at}"\nsource = "x"\nchecksum = "of {at}"\n'
        for name, at in (("b", other), ("pad", pad))
    )
    manifest = f'[dependencies]\npad = "{pad}"\nb = {{ version = "{other}" }}\n'
    return {"Cargo.toml": manifest, "Cargo.lock": f"version = 3\n{lock}"}


@pytest.mark.parametrize(("files", "name"), [(go, "x.io/pad"), (maven, "x:pad"), (cargo, "pad")])
def test_one_package_is_taken_back(repo, tmp_path_factory, files, name):
    commits = [repo.commit("Pin", files(*pins)) for pins in (("1.0", "3.0"), ("2.0", "4.0"))]
    clone = ScratchClone(Repository(repo.path, "shop"), commits[1], tmp_path_factory.mktemp("it"))
    good, bad = map(clone.version, commits)
    other = name.replace("pad", "b")
    found = {name: tuple(v.lstrip("v") for v in at) for name, at in bumps(clone, good, bad).items()}
    assert found == {name: ("1.0", "2.0"), other: ("3.0", "4.0")}
    tree = clone.tree(taken_back(clone, good, bad, [name]).tree)
    assert {path: tree.text(path) for path in tree.entries} == files("1.0", "4.0")
