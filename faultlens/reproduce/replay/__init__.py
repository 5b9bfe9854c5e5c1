"""From a production error to a request that fails in the sandbox, and on to a failing test."""
