"""Which of the packages that a run loads could have changed how its tests come out."""

from faultlens.reproduce.loaded_packages import loaded_packages
from support.registry import node_files, zipped


def test_what_only_the_runner_needs_is_left_out_unless_the_project_imports_it(tmp_path):
    needs = {"pytest": ["packaging", "pluggy"], "jinja2": ["MarkupSafe>=2"]}
    names = ["pytest", "packaging", "pluggy", "jinja2", "markupsafe", "setuptools", "shop", "idle"]
    folder = tmp_path / "site-packages"
    for name in names:
        about = folder / f"{name}-1.0.dist-info"
        about.mkdir(parents=True)
        required = "".join(f"Requires-Dist: {need}\n" for need in needs.get(name, ()))
        (about / "METADATA").write_text(f"Name: {name}\nVersion: 1.0\n{required}")
        (about / "RECORD").write_text(f"{name}/__init__.py,,\n")
    (folder / "shop-1.0.dist-info/direct_url.json").write_text('{"dir_info": {"editable": true}}')
    files = [folder / name / "__init__.py" for name in names[:-1]]

    found = loaded_packages(files, tmp_path, ["import pytest, os\nfrom packaging import version"])
    assert [package.name for package in found] == ["jinja2", "markupsafe", "packaging"]
    found = loaded_packages(files, tmp_path, ["from ._vendor import packaging"])
    assert [package.name for package in found] == ["jinja2", "markupsafe"]
    found = loaded_packages(files, tmp_path, [], with_runner=True)
    assert [p.name for p in found] == ["jinja2", "markupsafe", "packaging", "pluggy", "pytest"]


def test_under_plug_n_play_a_package_is_its_archive(tmp_path):
    files = node_files("@shop/rates", "1.0.0", "")
    archive = tmp_path / "@shop-rates-npm-1.0.0-0123456789-10c0.zip"
    archive.write_bytes(zipped({f"node_modules/@shop/rates/{p}": files[p] for p in files}))
    [found] = loaded_packages([archive], tmp_path / "checkout", [])
    assert (found.name, found.version, found.folder) == ("@shop/rates", "1.0.0", archive)


def test_a_node_package_counts_for_its_data_but_not_for_its_manifest(tmp_path):
    for name in ("zones", "idle"):
        (folder := tmp_path / "node_modules" / name).mkdir(parents=True)
        (folder / "package.json").write_text(node_files(name, "1.0.0", "")["package.json"])
    files = [tmp_path / "node_modules" / path for path in ("zones/all.json", "idle/package.json")]
    assert [package.name for package in loaded_packages(files, tmp_path, [])] == ["zones"]
