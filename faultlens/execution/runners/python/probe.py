"""Run by the project's interpreter, as `-c`, to say where it and its packages are.

It finds packages without importing any of them.
"""

import sys


def main() -> None:
    # The working folder is the checkout, whose files must not stand in for these modules.
    sys.path[:] = [entry for entry in sys.path if entry]

    import importlib.util
    import json
    import site
    from pathlib import Path

    def places(name: str) -> "list[str]":
        try:
            spec = importlib.util.find_spec(name)
        except (ImportError, ValueError):
            return []
        if spec is None:
            return []
        found = spec.submodule_search_locations or (
            [spec.origin or ""] if spec.has_location else []
        )
        return [place for place in found if place and Path(place).exists()]

    # An editable install may reach its source through a finder, and not through `sys.path`.
    editable = [
        place
        for entry in filter(Path.is_dir, map(Path, sys.path))
        for origin in entry.glob("*.dist-info/direct_url.json")
        for listing in origin.parent.glob("top_level.txt")
        for name in listing.read_text(encoding="utf-8").split()
        for place in places(name)
    ]
    pytest = importlib.util.find_spec("pytest")
    prefixes = [
        sys.prefix,
        sys.base_prefix,
        sys.base_exec_prefix,
        getattr(sys, "real_prefix", sys.prefix),
    ]
    answer = {
        "executable": sys.executable,
        "version": sys.version_info[:3],
        "folders": prefixes + sys.path + editable,
        "user_base": site.getuserbase(),
        "has_pytest": pytest is not None,
        "has_bytecode": not (pytest and pytest.cached) or Path(pytest.cached).exists(),
        "packages": {name: places(name) for name in sys.argv[1:]},
    }
    print("\n" + json.dumps(answer))


if __name__ == "__main__":
    main()
