name: Tests
on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read
  pull-requests: write

jobs:
  tests:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          # The tests must not find a token in the checkout.
          persist-credentials: false
      - run: python -m venv .venv && .venv/bin/pip install -e . pytest
      - run: .venv/bin/pytest --junitxml="$RUNNER_TEMP/junit.xml"
      # On green too: that updates the comment, and tells the next bisection where to start.
      - if: ${{ !cancelled() }}
        uses: YOUR-ORGANIZATION/faultlens@main
        with:
          evidence: ${{ runner.temp }}/junit.xml
          comment: true
          # Optional: with it, runs remember earlier ones.
          cache-secret: ${{ secrets.FAULTLENS_CACHE_SECRET }}
