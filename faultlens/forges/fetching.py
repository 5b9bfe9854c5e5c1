"""Does the errands that bring something in."""

from faultlens.forges.builds import load_build
from faultlens.forges.drops import load_run
from faultlens.forges.errands import Errand, Kind
from faultlens.forges.known import open_forge
from faultlens.forges.pulls import load_pull
from faultlens.forges.watching import open_drop
from faultlens.history.log import ingest_history
from faultlens.workbench import Workbench

FETCHES: tuple[Kind, ...] = ("build", "pull_request", "push", "drop")
_GONE = "it is no longer registered"


def fetch(workbench: Workbench, errand: Errand) -> list[str]:
    """Returns what there is to say of it."""
    store, registry, repo = workbench.store, workbench.registry, errand.repo
    if not (entry := registry.all().get(repo)):
        return [_GONE]
    if errand.kind == "drop":
        place, _, run = errand.what.rpartition("/")
        is_watched = place in entry.drops
        return load_run(store, repo, place, open_drop(entry, place), run) if is_watched else [_GONE]
    if errand.kind == "push":
        registry.fetch(repo)
        repository = registry.named(repo)
        if head := repository.find("HEAD"):
            ingest_history(store, repository, head, workbench.settings.history.depth)
        return ["the mirror is up to date"] if entry.mirrored else []
    if not entry.forge:
        return [_GONE]
    with open_forge(entry.forge) as forge:
        load = load_build if errand.kind == "build" else load_pull
        return load(store, repo, forge, int(errand.what))
