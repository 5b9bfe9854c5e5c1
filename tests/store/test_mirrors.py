from faultlens.store.registry import Registry


def test_a_mirror_works_where_git_refuses_to_find_bare_repositories(home, repo, monkeypatch):
    repo.commit("Start", {"a": "1"})
    settings = {"COUNT": "1", "KEY_0": "safe.bareRepository", "VALUE_0": "explicit"}
    for name, value in settings.items():
        monkeypatch.setenv(f"GIT_CONFIG_{name}", value)
    registry = Registry(home)

    for _ in range(2):
        registry.add("shop", f"file://{repo.path}", None)
    later = repo.commit("More", {"a": "2"})
    registry.fetch("shop")

    assert registry.named("shop").tree(later).read("a") == b"2"
