"""Evaluation assets. A bug's result has a dynamic partition of its own."""

import dagster as dg

from faultlens.evaluation.bugs import Listing
from faultlens.evaluation.concluding import Conclusion, conclude
from faultlens.evaluation.fitting import Fit, fit
from faultlens.evaluation.records import Records
from faultlens.evaluation.results import BugResult
from faultlens.evaluation.running import evaluation_for
from faultlens.localize.ranking.weights import save_weights
from faultlens_assets.resources import ContextParam

GROUP = "evaluation"
PARTITIONS = dg.DynamicPartitionsDefinition(name="bug")


class Listed(dg.Config):
    # As JSON.
    request: str
    bug: str
    project: str


class Named(dg.Config):
    name: str
    # All of the evaluation's bugs, if not given.
    bugs: list[str] | None = None


class Fitted(dg.Config):
    names: list[str]
    from_scratch: bool = False
    # Signals to leave off.
    without: list[str] | None = None
    # Use the weights in every ranking from now on.
    save: bool = False


@dg.asset(group_name=GROUP, partitions_def=PARTITIONS)
def bug_result(config: Listed, ctx: ContextParam) -> dg.Output[BugResult]:
    """One bug with a known fix, investigated in a store of its own and then judged."""
    evaluation = evaluation_for(ctx, config.request)
    result = evaluation.run(Listing(config.bug, config.project))
    facts = {"not set up": result.not_set_up, "verdict": result.verdict, **dict(result.ranks)}
    return dg.Output(result, metadata={k: v for k, v in facts.items() if v is not None})


@dg.asset(group_name=GROUP, deps=[bug_result], kinds={"html"})
def evaluation_report(config: Named, ctx: ContextParam) -> dg.Output[Conclusion]:
    """One page per evaluation, with its metrics, its ablations and a link to each case."""
    conclusion = conclude(Records(ctx.store, config.name), config.bugs)
    report = dg.MetadataValue.path(conclusion.report)
    return dg.Output(conclusion, metadata={"bugs": len(conclusion.results), "report": report})


@dg.asset(group_name=GROUP, deps=[bug_result], kinds={"numpy"})
def ranking_weights(config: Fitted, ctx: ContextParam) -> dg.Output[Fit]:
    """A weight per signal, fitted to evaluations and judged leaving one project out."""
    evaluations = [Records(ctx.store, name) for name in dict.fromkeys(config.names)]
    fitted = fit(evaluations, from_scratch=config.from_scratch, off=config.without or ())
    if config.save:
        save_weights(ctx.store.home, fitted.weights)
    metadata = {
        str(evidence_kind): dg.MetadataValue.json(w.signals)
        for evidence_kind, w in fitted.weights.items()
    }
    return dg.Output(fitted, metadata=metadata)
