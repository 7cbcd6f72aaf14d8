import csv
import json
import subprocess
import sys

import numpy as np
import pytest

from codream.common.seeding import EpisodeCounts
from codream.marl.evaluation import EpisodeStats
from codream.reporting.scores import write_scores
from codream.reporting.team_scores import write_team_scores


@pytest.fixture
def paths(tmp_path):
    return tmp_path / "metrics.json", tmp_path / "returns.csv"


def read_outputs(metrics_path, table_path):
    rows = list(csv.DictReader(table_path.read_text().splitlines()))
    return json.loads(metrics_path.read_text()), rows


def test_write_scores_has_the_test_summary_at_top_level_and_every_return(paths):
    returns = {"validation": {5: 1.0, 6: 3.0}, "test": {7: 700.0, 8: 900.0, 9: 920.0, 10: 880.0}}
    write_scores(*paths, returns, real_steps=1234567)
    metrics, rows = read_outputs(*paths)
    assert metrics == {
        "mean": 850.0,
        "sem": 50.66,
        "median": 890.0,
        "episodes": 4,
        "ci95": 161.2,
        "validation": {"mean": 2.0, "sem": 1.0, "median": 2.0, "episodes": 2, "ci95": 12.71},
        "real_steps": 1234567,
    }
    assert len(rows) == 6
    assert rows[3] == {"split": "test", "seed": "8", "episode": "1", "return": "900.0"}


@pytest.mark.parametrize(("mean", "sem"), [(0.04, 0.01), (0.66, 0.01), (3e-12, 1e-12), (1e6, 0.25)])
def test_metrics_and_returns_keep_significant_digits(paths, mean, sem):
    returns = {1: mean - sem, 2: mean + sem}
    write_scores(*paths, {"validation": returns, "test": returns})
    metrics, rows = read_outputs(*paths)
    assert metrics["mean"] == pytest.approx(mean, rel=0, abs=sem / 100)
    assert metrics["sem"] == pytest.approx(sem, rel=0.001, abs=0)
    stored_returns = [float(row["return"]) for row in rows[:2]]
    assert stored_returns == pytest.approx(list(returns.values()), rel=0, abs=sem / 100)


@pytest.mark.parametrize("statistic_names", [(), ("collisions",)])
def test_team_scores_have_the_test_mean_of_each_statistic(paths, statistic_names):
    def evaluate(seeds):
        returns = np.arange(len(seeds), dtype=float)
        return EpisodeStats(returns, dict.fromkeys(statistic_names, 10 * returns))

    write_team_scores(*paths, evaluate, EpisodeCounts(validation=2, test=3), real_steps=7)
    metrics, rows = read_outputs(*paths)
    assert (metrics["mean"], metrics["validation"]["mean"], metrics["real_steps"]) == (1, 0.5, 7)
    assert metrics.get("collisions") == (10 if statistic_names else None)
    assert [int(row["seed"]) for row in rows] == [1000000, 1000001, 2000000, 2000001, 2000002]


def test_scores_module_imports_no_figure_table_or_model_code():
    """A stage depends on each module that it imports, so an edit to a figure would rerun it."""
    code = "import sys, codream.reporting.scores; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"matplotlib", "PIL", "codream.marl", "codream.world_model"} & set(modules)
    assert {name for name in modules if name.startswith("codream.reporting.")} == {
        f"codream.reporting.{name}" for name in ("scores", "intervals", "numbers")
    }
