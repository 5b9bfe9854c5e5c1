"""A store as a team's is after some weeks: thousands of cases, on many branches."""

import time
from collections import defaultdict
from unittest import mock

from faultlens.cases.models import Case, Failure, Subject
from faultlens.cases.ranking import Ranking
from faultlens.cases.reproduction import Reproduction
from faultlens.core.hashing import digest
from faultlens.core.stacks.models import Raised, Stack
from faultlens.ingest.git_history.log import ingest_history
from faultlens.store.batches import Manifest
from faultlens.store.rows.runs import RunMetadata
from faultlens.store.rows.tests import TestRecord

AUTHORS = ("Ada Moreno", "Bo Lindqvist", "Chidi Okafor", "Zoë Tanaka")
_VERDICTS = ("reproduced", "not_reproduced", "inconclusive", "reproduced", "order_dependent")


def closed_case(repo, commit, run_id, test, outcome="reproduced", message="assert 1 == 2", **more):
    return Case(
        id=digest(repo, commit, test),
        subject=Subject(repo=repo, commit=commit, unattended=True),
        run_id=run_id,
        failures=[Failure(test=test, stack=Stack([Raised("AssertionError", message)]))],
        reproduction=Reproduction(outcome=outcome, reason="it failed"),
        **{"closed": True, "ranking": Ranking(suspects=[], basis=[])} | more,
    )


def crowd(ctx, name, repo, branches=100, each=20):
    """Branch `topic/N` is pull request N + 100, with one red commit. Returns those commits."""
    stream = "".join(
        f"commit refs/heads/topic/{n}\ncommitter {AUTHORS[n % 4]} <a@example.invalid> "
        f"{1_750_000_000 + n} +0000\ndata <<END\nWork on part {n}\nEND\n"
        f"from {f'refs/heads/topic/{n - 1}' if n else 'refs/heads/main^0'}\n\n"
        for n in range(branches)
    )
    repo.git("fast-import", "--quiet", stdin=stream.encode())
    commits = repo.git("rev-parse", *(f"topic/{n}" for n in range(branches))).split()
    ingest_history(ctx.store, ctx.registry.named(name), commits[-1], branches)
    cases = []
    for n, commit in enumerate(commits):
        tests = [f"tests/test_part_{n}.py::test_rule_{k}_holds" for k in range(each)]
        ran_ns = time.time_ns() - (branches - n) * 6 * 3600 * 10**9
        about = RunMetadata(branch=f"topic/{n}", pull_request=n + 100, job="unit", time_ns=ran_ns)
        run = f"{name}-{n}"
        manifest = Manifest(run, run, "junit", run_id=run, repo=name, commit_sha=commit)
        ctx.store.write(manifest, [about, *(TestRecord(test, "failed") for test in tests)])
        cases += (closed_case(name, commit, run, t, _VERDICTS[k % 5]) for k, t in enumerate(tests))
    # A batch for each commit, and not for each case, saves most of the time.
    manifests, rows = {}, defaultdict(list)

    def gather(manifest, written):
        manifests[manifest.commit_sha] = manifest
        rows[manifest.commit_sha] += written

    with mock.patch.object(ctx.store, "write", gather):
        ctx.cases.open(*(case.model_copy(update={"ranking": None}) for case in cases))
    for commit, manifest in manifests.items():
        ctx.store.write(manifest, rows[commit])
    return commits
