"""Faultlens: from a red build to suspect lines, the culprit commit and a verified patch.

The supported interfaces are the command line, its JSON, the SQL views and the HTTP routes.
Every module under this package is internal and may change in any release.
"""

__all__: list[str] = []
