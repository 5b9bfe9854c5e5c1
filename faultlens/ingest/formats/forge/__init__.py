"""What a forge says of a build or a pull request."""

from faultlens.ingest.formats.forge import github, gitlab

FORMATS = (github.FORMAT, gitlab.FORMAT)
