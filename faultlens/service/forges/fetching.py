"""Does the tasks that bring something in."""

from faultlens.cases.context import Context
from faultlens.ingest.git_history.log import ingest_history
from faultlens.service.forges.builds import load_build
from faultlens.service.forges.providers import open_forge
from faultlens.service.forges.pulls import load_pull
from faultlens.service.forges.queue import Task, TaskKind
from faultlens.service.forges.watched_folders import load_run
from faultlens.service.forges.watching import open_drop

FETCHES: tuple[TaskKind, ...] = ("build", "pull_request", "push", "drop")
_GONE = "it is no longer registered"


def fetch(ctx: Context, task: Task) -> list[str]:
    """Returns what there is to say of it."""
    store, registry, repo = ctx.store, ctx.registry, task.repo
    if not (entry := registry.all().get(repo)):
        return [_GONE]
    if task.kind == "drop":
        place, _, run = task.what.rpartition("/")
        is_watched = place in entry.drops
        return load_run(store, repo, place, open_drop(entry, place), run) if is_watched else [_GONE]
    if task.kind == "push":
        registry.fetch(repo)
        repository = registry.named(repo)
        if head := repository.find("HEAD"):
            ingest_history(store, repository, head, ctx.settings.history.depth)
        return ["the mirror is up to date"] if entry.mirrored else []
    if not entry.forge:
        return [_GONE]
    with open_forge(entry.forge) as forge:
        load = load_build if task.kind == "build" else load_pull
        return load(store, repo, forge, int(task.what))
