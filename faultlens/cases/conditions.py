"""The settings that a failure needs, as a report words them."""

# In place of a value: a file or a secret variable is there, or something of the shell's is not.
PRESENT, ABSENT = "(present)", "(absent)"


def setting(name: str, value: str) -> str:
    return f"{name} {value.strip('()')}" if value in (PRESENT, ABSENT) else f"{name}={value}"
