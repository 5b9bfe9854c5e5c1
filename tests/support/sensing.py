"""The daemon's work, in this process: sensors tick, and the runs that they ask for are made."""

import dagster as dg

from faultlens_assets.cases import PARTITIONS
from faultlens_pipelines.definitions import make_definitions


class Daemon:
    def __init__(self, ctx, instance, cursors=()):
        self.instance, self._ctx, self._cursors = instance, ctx, dict(cursors)
        self.definitions = make_definitions(ctx)

    def tick(self, sensor, **options):
        """Returns the results of the runs that the sensor asked for."""
        context = dg.build_sensor_context(
            self.instance,
            self._cursors.get(sensor.name),
            resources={"ctx": self._ctx},
            definitions=self.definitions,
        )
        result = sensor(context)
        self._cursors[sensor.name] = result.cursor
        return [self._run(sensor.job_name, asked, options) for asked in result.run_requests]

    def _run(self, job, asked, options):
        if asked.partition_key:
            self.instance.add_dynamic_partitions(PARTITIONS.name, [asked.partition_key])
        return self.definitions.resolve_job_def(job).execute_in_process(
            asked.run_config,
            self.instance,
            asked.partition_key,
            asset_selection=asked.asset_selection,
            tags=asked.tags,
            **options,
        )

    def latest(self, asset):
        """The metadata of its latest materialization."""
        event = self.instance.get_latest_materialization_event(dg.AssetKey(asset))
        return {key: value.value for key, value in event.asset_materialization.metadata.items()}
