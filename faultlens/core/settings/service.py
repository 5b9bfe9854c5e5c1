"""`[service]`: how `faultlens serve` listens, what it takes, and what opens a case."""

from typing import Annotated

from pydantic import Field

from faultlens.core.settings.section import Count, Duration, Section

_Pause = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class Service(Section):
    host: Annotated[str, Field(min_length=1)] = "127.0.0.1"
    tls_cert: str | None = None
    tls_key: str | None = None
    # Declares that a proxy, which users reach at this address, ends TLS in front of the service.
    behind_proxy: str | None = None
    # Where users reach the service's own TLS, if not at `host`. For links.
    public_url: str | None = None
    # Where users reach the Dagster UI, if through a proxy. For links.
    ui_url: Annotated[str, Field(pattern=r"^https?://[!-~]+$")] | None = None

    max_upload_mb: Count = 256
    max_unpacked_mb: Count = 2048
    max_export_mb: Count = 32
    # Deliveries that are being received, waiting or being read. One more is told to come back.
    max_waiting: Count = 128
    min_free_mb: Annotated[int, Field(ge=0)] = 256

    # A run is triaged once nothing has come for this long, or while shards are missing, this long.
    settle_s: _Pause = 2
    shard_wait_s: _Pause = 900

    # With one, a patch can settle the cases that wait. A cluster takes one for each worker.
    repairs_at_once: Count = 1

    production_cases: bool = True
    cool_down_s: Duration = 3600
    # For one repository, within one cool-down.
    max_production_cases: Count = 5
    rate_window_s: Duration = 300
    rate_baseline_s: Duration = 3600
    rate_factor: Annotated[float, Field(gt=1, allow_inf_nan=False)] = 2
    rate_min_errors: Count = 5
