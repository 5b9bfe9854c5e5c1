"""What is known of a build as a whole."""

from dataclasses import dataclass

from faultlens.store.rows import Json, Row

# The job of the runs that Faultlens makes itself.
OWN_JOB = "faultlens"


@dataclass(slots=True)
class RunMetadata(Row):
    table = "run_metadata"

    # The commit that was tested. For a pull request that is often a merge, and not its head.
    commit_sha: str | None = None
    head_sha: str | None = None
    # As the forge names it, such as `owner/name`.
    head_repo: str | None = None
    pull_request: int | None = None
    branch: str | None = None
    job: str | None = None
    runtime: str | None = None
    image_digest: str | None = None
    env: str | None = None
    feature_flags: Json | None = None
    # Environment variables of the run, such as TZ, LANG and PYTHONHASHSEED.
    variables: Json | None = None
    time_ns: int | None = None


@dataclass(slots=True)
class PullRequest(Row):
    table = "pull_requests"

    base_repo: str | None
    number: int
    head_repo: str | None
    head_sha: str
