import pytest

from faultlens.execution.executor import TestExecutor

pytestmark = pytest.mark.slow


def test_a_limit_is_trouble_and_no_result(workspace, repo, store):
    greedy = """
        import time, unittest
        class Check(unittest.TestCase):
            def test_greedy(self):
                held = b"x" * (200 << 20)
                time.sleep(20)
    """
    repo.commit("Start", {"test_a.py": greedy})
    executor = TestExecutor(workspace(repo.path, memory_mb=150), store.redactor, lambda count: None)

    suite = executor.run(executor.head, None)

    assert not suite.results
    assert "used more than 150 MB of memory" in suite.error
