import pytest

from codream.reporting.policy_comparison import PolicyScores


@pytest.fixture(scope="session")
def make_scores():
    """Build a policy's scores from its test returns. Each validation return is 1."""

    def make(test_returns, **metrics):
        returns = {"validation": [1, 1, 1], "test": test_returns}
        rows = [{"split": split, "return": value} for split in returns for value in returns[split]]
        return PolicyScores(metrics, rows)

    return make


@pytest.fixture(scope="session")
def data_directory(root):
    """Small trained models and rollouts."""
    return root / "tests/data/format_1"
