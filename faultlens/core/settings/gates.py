"""`[policy]` and `[gates]`: what a patch must hold to."""

from typing import Annotated, Literal

from pydantic import Field

from faultlens.core.settings.section import Count, Section

_Text = Annotated[str, Field(pattern=r"^[^\x00]*[^\x00\s][^\x00]*$")]


class Policy(Section):
    # Patterns of paths. With none allowed by name, all are.
    allowed: list[_Text] = []
    protected: list[_Text] = []
    # These add to the risk, and forbid nothing.
    sensitive: list[_Text] = []
    max_file_lines: Count = 30
    max_lines: Count = 80
    allow_dependencies: bool = False
    allow_ci_changes: bool = False
    max_risk: Annotated[float, Field(ge=0, le=1)] = 0.7


class Gates(Section):
    build: _Text | None = None
    checks: list[_Text] = []
    find_checks: bool = True
    # Also run the tests of an edited package that the test command leaves out.
    whole_package: bool = True
    performance: _Text | None = None
    performance_measure: Literal["time", "output"] = "time"
    performance_runs: Count = 3
    performance_tolerance: Annotated[float, Field(ge=0, allow_inf_nan=False)] = 0.1
