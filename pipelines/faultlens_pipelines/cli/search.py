"""Commands that find code, changes and context."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from faultlens.core.errors import FaultlensError
from faultlens_pipelines.cli.options import AsJson, CaseId, Folder, open_store
from faultlens_pipelines.cli.terminal import err, plain, print_json, print_table

if TYPE_CHECKING:
    from faultlens.localize.index.entries import Hit

app = typer.Typer()


class Kind(StrEnum):
    SYMBOL = "symbol"
    FILE = "file"
    HUNK = "hunk"
    COMMIT = "commit"
    PULL_REQUEST = "pull_request"
    REVIEW = "review"
    CASE = "case"


@app.command()
def search(
    text: Annotated[str, typer.Argument(help="Words, names, a path, an error or a stack trace.")],
    repo: Folder = Path(),
    commit: Annotated[
        str | None,
        typer.Option(metavar="SHA", help="Search as of then.", show_default="the working tree"),
    ] = None,
    kind: Annotated[list[Kind] | None, typer.Option(help="Only results of this kind.")] = None,
    limit: Annotated[int, typer.Option(min=1, metavar="N", help="The most results.")] = 20,
    edges: Annotated[
        bool, typer.Option("--edges", help="Add each result's calls, tests, keys and commits.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Search the code, its history, its reviews and its earlier cases."""
    from faultlens.core.git.repository import Repository
    from faultlens.core.home import Home
    from faultlens.core.settings.files import settings_for
    from faultlens.execution.snapshot import snapshot
    from faultlens.localize.index.building import open_index
    from faultlens.localize.search.encoders import what_is_off
    from faultlens.localize.search.hybrid import HybridSearch
    from faultlens.store.registry import Registry
    from faultlens.store.store import Store
    from faultlens_pipelines.cli.live import live_progress

    if not text.strip():
        raise FaultlensError("give some text to search for")
    home = Home.locate()
    settings = settings_for(home, Repository.find_root(repo))
    store = Store(home, settings.redaction)
    repository = Registry(home).at(repo)
    with live_progress() as progress:
        searched = repository.resolve(commit) if commit else snapshot(repository, home)
        uncommitted = not commit and searched != repository.resolve("HEAD")
        index = open_index(store, settings, repository, searched, uncommitted, progress)
        searcher = HybridSearch(store, settings, index)
        hits = searcher.find(text, limit, frozenset(k.value for k in kind or ()))
        results = [
            _result(hit) | ({"edges": [e._asdict() for e in searcher.edges(hit)]} if edges else {})
            for hit in hits
        ]
    if as_json:
        print_json(results)
    elif results:
        print_table(("score", "kind", "where", "what"), map(_row, results))
    else:
        err.print("Nothing was found.")
    for sentence in what_is_off(settings.retrieval):
        err.print(plain(sentence, "dim"), soft_wrap=True)


@app.command()
def context(
    case_id: CaseId,
    budget: Annotated[int, typer.Option(min=100, metavar="N", help="The most tokens.")] = 8000,
    operator: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="Use these operators, in this order.", show_default="all"
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Print what a reader or a language model should see of a case, as Markdown."""
    from faultlens.cases.context import Context
    from faultlens.cases.store import CaseStore
    from faultlens.core.text import count
    from faultlens.localize.context_pack.packing import context_pack

    store = open_store()
    case = CaseStore(store).load(case_id)
    with Context.of_case(store.home, case) as ctx:
        pack = context_pack(ctx, case, budget, operator or ())
    tokens = sum(item.tokens for item in pack.items)
    if as_json:
        items = [{**vars(item), "hash": item.hash, "tokens": item.tokens} for item in pack.items]
        totals = {"budget": budget, "tokens": tokens, "left_out": pack.left_out}
        print_json({"case": case.id, **totals, "items": items})
        return
    print(plain("".join(item.markdown for item in pack.items)).plain, end="")
    left_out = f"; {pack.left_out:,} more did not fit" if pack.left_out else ""
    err.print(f"{count(len(pack.items), 'item')} in about {tokens:,} tokens{left_out}.")


def _result(hit: "Hit") -> dict[str, Any]:
    entry = hit.entry
    return {
        "kind": entry.kind,
        "path": entry.path,
        "symbol": entry.symbol,
        "score": round(hit.score, 4),
        "line": entry.first_line,
        "source": entry.source,
        "summary": entry.summary,
        "reason": hit.reason,
    }


def _row(result: dict[str, Any]) -> tuple[str, ...]:
    place = ":".join(str(part) for part in (result["path"], result["line"]) if part)
    is_code = result["kind"] in ("symbol", "file")
    source = None if is_code or result["kind"] == "review" else result["source"][:10]
    what = "  ".join(filter(None, [result["symbol"], source, result["summary"]]))
    edges = (f"  {e['relation'].replace('_', ' ')} {e['target']}" for e in result.get("edges", ()))
    return f"{result['score']:.2f}", result["kind"], place, "\n".join([what, *edges])
