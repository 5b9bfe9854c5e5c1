"""What the service is sent: the files of a build, telemetry, and failures to look into."""
