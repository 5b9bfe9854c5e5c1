"""The settings that a failure needs, as a report words them."""

# In place of a value: a file or a secret variable is there, or something of the shell's is not.
PRESENT, ABSENT = "(present)", "(absent)"
# For a file that the commit has too.
YOURS = "(as you have it)"


def setting(name: str, value: str) -> str:
    return f"{name} {value.strip('()')}" if value in (PRESENT, ABSENT, YOURS) else f"{name}={value}"
