"""Running a project's own tests on any version of its code, away from its checkout."""
