import pytest
from scipy import stats

from codream.reporting.policy_comparison import format_policy_tables, summarize_policy


def test_gain_pairs_episodes_after_averaging_over_seeds(make_scores):
    baseline = make_scores([100, 500, 900])
    runs = [make_scores([100 + gain, 500 + gain, 900 + gain]) for gain in (10, 30)]
    summary = summarize_policy(runs, baseline)
    assert (summary.seed_means, summary.median) == ([510, 530], 520)
    # The episodes cancel, which leaves the standard error of 10 between the two seeds.
    assert summary.gain.mean == 20
    assert summary.gain.margin == pytest.approx(10 * stats.t.ppf(0.975, df=1))
    assert summarize_policy([baseline], baseline).gain is None


def test_table_compares_with_the_last_baseline_and_has_only_present_metrics(make_scores):
    baselines = {"random": make_scores([0, 0, 0]), "sweep": make_scores([100, 500, 900])}
    runs = [
        make_scores([100 + gain, 500 + gain, 900 + gain], rounds=1, shuffled_observations=gain)
        for gain in (10, 30)
    ]
    *_, table = format_policy_tables(baselines, {"ours": runs})
    header, *_, baseline_row, row = table.splitlines()
    assert header.endswith("| validation | shuffled observations | on-policy rounds |")
    assert baseline_row == "| sweep | 500 ± 994 | 500 | 500 |  | 1 ± 0 |  |  |"
    assert row == "| ours | 520 ± 1002 | 510, 530 | 520 | +20 ± 127 | 1 ± 0 | 20.0 | 1 |"


@pytest.mark.parametrize(
    ("returns_by_seed", "expected"),
    [
        ([[mean - 1, mean, mean + 1] for mean in (-30, -86, -127)], "-81 ± 121"),
        ([[0.039, 0.04, 0.041]], "0.0400 ± 0.0025"),
        ([[0.65, 0.66, 0.67]], "0.660 ± 0.025"),
    ],
)
def test_score_has_seed_variance_and_significant_digits(make_scores, returns_by_seed, expected):
    summary = summarize_policy(list(map(make_scores, returns_by_seed)), make_scores([0, 0, 0]))
    assert f"{summary.test}" == expected
