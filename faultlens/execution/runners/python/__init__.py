"""pytest and unittest, observed by the collector in `execution/injected`."""
