"""A real browser."""

from contextlib import contextmanager

from support.tools import need


@contextmanager
def browser_page(**options):
    # Here, since `make test` collects the files of the slow tests without their packages.
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=need("chromium")).new_page(**options)
