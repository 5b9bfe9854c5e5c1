"""The assets of evaluations."""

import dagster as dg

from faultlens.cases.context import Context
from faultlens.evaluation.bugs import BugListing
from faultlens.evaluation.concluding import Conclusion, conclude
from faultlens.evaluation.fitting import Fit, fit
from faultlens.evaluation.records import Records
from faultlens.evaluation.results import BugResult
from faultlens.evaluation.running import evaluation_for
from faultlens.localize.ranking.weights import save_weights
from faultlens_assets.resources import ContextParam

GROUP = "evaluation"
BUG_TAG = "faultlens/bug"


class Listed(dg.Config):
    # As JSON.
    request: str = ""
    bug: str = ""
    project: str = ""


class Named(dg.Config):
    # Every evaluation, and all of its bugs, if not given.
    name: str | None = None
    bugs: list[str] | None = None


class Fitted(dg.Config):
    # Every evaluation, if not given.
    names: list[str] | None = None
    from_scratch: bool = False
    # Signals to leave off.
    without: list[str] | None = None
    # Use the weights in every ranking from now on.
    save: bool = False


# Upstream of the case assets, partitions of its own would keep the UI from launching them all.
@dg.asset(group_name=GROUP)
def bug_result(config: Listed, ctx: ContextParam) -> dg.Output[BugResult | None]:
    """One result per bug with a known fix, investigated in a store of its own and then judged."""
    if not config.request:
        return dg.Output(None, metadata={"skipped": "it needs a bug from `faultlens eval`"})
    evaluation = evaluation_for(ctx, config.request)
    result = evaluation.run(BugListing(config.bug, config.project))
    facts = {
        "bug": config.bug,
        "not set up": result.not_set_up,
        "verdict": result.verdict,
        **dict(result.ranks),
    }
    return dg.Output(result, metadata={k: v for k, v in facts.items() if v is not None})


@dg.asset(group_name=GROUP, deps=[bug_result, "ranking_weights"], kinds={"html"})
def evaluation_report(config: Named, ctx: ContextParam) -> dg.Output[list[Conclusion]]:
    """One page per evaluation, with its metrics, its ablations and a link to each case."""
    names = [config.name] if config.name is not None else _evaluations(ctx)
    made = {name: conclude(Records(ctx.store, name), config.bugs) for name in names}
    reports = {name: dg.MetadataValue.path(one.report) for name, one in made.items()}
    bugs = sum(len(one.results) for one in made.values())
    return dg.Output(list(made.values()), metadata={**reports, "bugs in all": bugs})


@dg.asset(group_name=GROUP, deps=[bug_result], kinds={"numpy"})
def ranking_weights(config: Fitted, ctx: ContextParam) -> dg.Output[Fit | None]:
    """A weight per signal, fitted to evaluations. Until some are saved, the packaged ones count."""
    if not (names := config.names or _evaluations(ctx)):
        return dg.Output(None, metadata={"skipped": "it needs an evaluation to fit them to"})
    evaluations = [Records(ctx.store, name) for name in dict.fromkeys(names)]
    fitted = fit(evaluations, from_scratch=config.from_scratch, off=config.without or ())
    if config.save:
        save_weights(ctx.store.home, fitted.weights)
    metadata = {
        str(evidence_kind): dg.MetadataValue.json(w.signals)
        for evidence_kind, w in fitted.weights.items()
    }
    return dg.Output(fitted, metadata={**metadata, "in use": config.save})


def _evaluations(ctx: Context) -> list[str]:
    return [row["evaluation"] for row in ctx.store.warehouse.rows("evaluation_names")]
