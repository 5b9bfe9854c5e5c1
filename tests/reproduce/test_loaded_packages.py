"""Which of the packages that a run loads could have changed how its tests come out."""

from faultlens.reproduce.loaded_packages import loaded_packages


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
