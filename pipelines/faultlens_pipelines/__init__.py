"""What starts work: jobs, sensors, schedules, the command line and HTTP. Internal."""
