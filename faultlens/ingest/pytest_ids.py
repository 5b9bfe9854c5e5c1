"""How pytest's node ids appear in its JUnit reports."""


def junit_names(node_id: str) -> tuple[str, str]:
    """The `classname` and `name` that pytest writes. The reverse mapping is ambiguous."""
    address, bracket, parameters = node_id.partition("[")
    file, *scopes = address.split("::")
    *classname, name = file.replace("/", ".").removesuffix(".py"), *scopes
    return ".".join(classname), f"{name}{bracket}{parameters}"
