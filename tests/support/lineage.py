"""A record of the stored things that each asset reads while it runs."""

import re
import subprocess
from collections import defaultdict
from contextlib import suppress
from functools import cache

import dagster as dg

import faultlens_sql
from faultlens import investigation
from faultlens.cases.models import Case
from faultlens.cases.store import CaseStore
from faultlens.core.git.repository import Tree
from faultlens.core.home import Home
from faultlens.ingest import intake
from faultlens.investigation import STAGES
from faultlens.localize.index.building import Index
from faultlens_pipelines.logged import Logged

# The tables, views and macros of each asset. Any other stands for those that it is built on.
RELATIONS = {
    "test_results": "stored.test_records stored.test_aliases stored.run_metadata stored.shards"
    " stored.pull_requests runs",
    "coverage": "stored.coverage stored.visits covered_lines coverage_bitmaps coverage_join"
    " stored.coverage_names stored.stack_lines",
    "errors": "stored.errors stored.frames errors exceptions frames",
    "spans": "stored.spans spans stored.services services",
    "logs": "stored.logs logs",
    "metric_points": "stored.metric_points metric_points",
    "static_alerts": "stored.static_alerts",
    "review_comments": "stored.review_comments",
    "builds": "stored.builds stored.pull_request_states",
    "commits": "stored.commits stored.file_changes stored.hunks stored.blame",
    "debug_facts": "debug_facts stored.correlated",
    "churn_scores": "stored.churn_scores",
    "spectra": "stored.spectra stored.spectrum_tests",
    "cases": "stored.triaged stored.alerts stored.pruned_evidence",
    "past_cases": "stored.cases stored.patch_outcomes stored.recoveries stored.decisions",
    "publications": "stored.publications",
    "bug_result": "stored.evaluations",
    # The ledger is the store's own, and says only which batches there are.
    None: "stored.batches stored.run_sizes stored.redactions",
}
OWNER = {name: asset for asset, names in RELATIONS.items() for name in names.split()}
# What is taken from a case counts by its fields, and what the UI is shown is no input.
NO_READS = {
    "cases_by_prefix", "cases_at", "cases_page", "case_documents", "last_revision",
    "first_rows", "view_columns", "view_sizes", "count_runs", "run_health", "problem",
}  # fmt: skip
FIELDS = dict.fromkeys(("subject", "run_id", "failures", "issue", "trace"), "cases")
FIELDS |= {name: stage.name for stage in STAGES for name in stage.fills}
FIELDS["minimal"] = "minimal_request"


def relations_in(sql):
    sql = re.sub(r"--.*", "", sql)
    return set(re.findall(r"(?:\bFROM|\bJOIN)\s+\(?\s*([\w.]+)|\('([\w.]+)'\)", sql))


@cache
def definitions():
    pattern = r"CREATE OR REPLACE (?:VIEW|MACRO) ([\w.]+)(.*?);\n"
    return dict(re.findall(pattern, faultlens_sql.views(), re.DOTALL))


def owners(sql):
    found = set()
    for name in ("".join(groups).removeprefix("main.") for groups in relations_in(sql)):
        if name in OWNER:
            found.add(OWNER[name])
        elif name in definitions():
            found |= owners(definitions()[name])
        else:
            assert not name.startswith("stored."), f"no asset owns {name}"
    return found - {None}


def record_reads(monkeypatch):
    """Returns a dict that fills with the assets that each asset has read."""
    reads = defaultdict(set)
    storing, logged = [], []

    def note(*assets, case_id=None):
        reader, partition = logged[-1] if logged else _running_asset()
        if case_id and partition and case_id not in partition:
            assets = ["cases" if asset == "cases" else "past_cases" for asset in assets]
        if reader and not storing:
            reads[reader].update(assets)

    def step(self, name, *arguments, real=Logged.step):
        """The command line does a case's stages outside Dagster."""
        is_of_cases = name == "cases" or name in [stage.name for stage in STAGES]
        logged.append((is_of_cases and name, {job.partition for job in self._jobs} - {None}))
        try:
            return real(self, name, *arguments)
        finally:
            logged.pop()

    def spy(owner, name, on_call):
        real = getattr(owner, name)

        def call(*arguments, **named):
            result = real(*arguments, **named)
            on_call(result, *arguments)
            return result

        monkeypatch.setattr(owner, name, call)

    def on_field(value, case, name):
        if name in FIELDS and value:
            note(FIELDS[name], case_id=case.id)
        if name == "ranking" and value and case.closed and case.subject.until != "localize":
            note("conclusion", case_id=case.id)

    def on_process(_, __, command, *___):
        if "git" in str(command[0]):
            note("repository")

    monkeypatch.setattr(Logged, "step", step)
    spy(faultlens_sql, "query", lambda sql, name: name in NO_READS or note(*owners(sql)))
    spy(Case, "__getattribute__", on_field)
    spy(subprocess.Popen, "__init__", on_process)
    # Files that were read before need no process.
    spy(Tree, "read", lambda *_: note("repository"))
    spy(Tree, "lines", lambda *_: note("repository"))
    spy(Index, "__init__", lambda *_: note("search_index"))
    spy(intake, "open_sources", lambda *_: note("ci_files"))
    weights = Home.weights.fget
    monkeypatch.setattr(Home, "weights", property(lambda h: note("ranking_weights") or weights(h)))
    _hide_bookkeeping(monkeypatch, storing)
    return reads


def _running_asset():
    with suppress(dg.DagsterInvariantViolationError):
        context = dg.AssetExecutionContext.get()
        [reader, *others] = (key.to_user_string() for key in context.selected_asset_keys)
        return not others and reader, context.has_partition_key and {context.partition_key}
    return None, None


def _hide_bookkeeping(monkeypatch, storing):
    """To add a result, the store sums up the whole case."""
    for owner, name in (
        (CaseStore, "record_each"),
        (CaseStore, "open"),
        (investigation, "_before"),
    ):

        def hidden(*arguments, real=getattr(owner, name)):  # noqa: B008
            storing.append(real)
            try:
                return real(*arguments)
            finally:
                storing.pop()

        monkeypatch.setattr(owner, name, hidden)
