telemetry:
  enabled: false
nux:
  enabled: false

# Runs start at once, and the sensors limit how many. In a queue, a killed run would keep its slot.
run_coordinator:
  module: dagster.core.run_coordinator
  class: DefaultRunCoordinator

# What a run prints is not redacted, so it is not kept.
compute_logs:
  module: dagster.core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager

retention:
  sensor:
    purge_after_days:
      skipped: 1
      success: 30
      failure: 30
