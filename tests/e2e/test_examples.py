"""Every worked example, built and investigated for real."""

import pytest

from faultlens_pipelines.cli.demo import build, examples
from support.projects import EXPLAINED, configure, investigate
from support.tools import need

NO_TEMPLATES = "[patch]\ntemplates = false\n"


@pytest.mark.parametrize("name", examples())
def test_an_example_ends_in_its_verdict(name, home, tmp_path):
    for program in examples()[name].needs:
        need(program)
    if name == "flaky":
        # It would fail both of two reruns once in nine times, and be taken for steady.
        configure(home, "[repeats]\nfailures = 12\npasses = 4\nconfirm = 2\nverify = 2\n")
    if name == "java":
        need("bin/jvm-caches-filled")
        # Each run starts Maven. The other examples repeat, and so do the JVM runner's own tests.
        once = "[repeats]\nfailures = 1\npasses = 1\nconfirm = 1\nverify = 1\n"
        configure(home, once + NO_TEMPLATES)
    if name == "go":
        # Each edit would be compiled, as test_templates.py has it done.
        configure(home, EXPLAINED + NO_TEMPLATES)
    example = build(name, tmp_path / name)
    evidence = [example.folder / file for file in example.evidence]
    [case] = investigate(home, tmp_path / name, command=example.command, evidence=evidence).cases

    assert case.verdict == example.verdict, case.reproduction
    if case.verdict in ("flaky", "order_dependent"):
        assert case.flake.path
        assert case.flake.forced.failures == case.flake.forced.runs
    else:
        assert (case.culprit is not None) == (case.verdict == "patch_verified")
    assert bool(case.reproduction.polluters) == (case.verdict == "order_dependent")
    assert case.reproduction.conditions or case.verdict != "environment"
    assert case.ranking.suspects
