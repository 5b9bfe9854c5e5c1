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
        # Two reruns cannot tell a flake, and the default twenty miss this one once in 3,000.
        configure(home, "[repeats]\nfailures = 20\npasses = 60\nconfirm = 20\n")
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
    assert (case.culprit is not None) == (case.verdict == "patch_verified")
    assert bool(case.reproduction.polluters) == (case.verdict == "order_dependent")
    assert case.reproduction.conditions or case.verdict != "environment"
    assert case.ranking.suspects
