import csv
import json

import pytest

from codream.cli.policies import parse_seeds
from codream.common.errors import CodreamError


@pytest.mark.parametrize(
    ("name", "directory"), [("doom_clear", "plots/returns"), ("team_il", "plots/teams/returns")]
)
def test_evaluate_reproduces_the_test_returns(completed_workspace, run_command, name, directory):
    command = "codream", "evaluate", name, "--seeds", "2000000-2000001"
    returns = json.loads(run_command(completed_workspace, *command).stdout)["returns"]
    with (completed_workspace / directory / f"{name}.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["split"] == "test"]
    assert returns == pytest.approx({row["seed"]: float(row["return"]) for row in rows}, rel=1e-9)


def test_parse_seeds_accepts_commas_spaces_and_ranges():
    assert parse_seeds(" 7, 10 - 12 3,") == [range(7, 8), range(10, 13), range(3, 4)]


@pytest.mark.parametrize("text", ["", "5-2", "-1", "1.5", "1,1", "0-9999999", "4294967296"])
def test_parse_seeds_rejects_invalid_text(text):
    with pytest.raises(CodreamError, match="--seeds: "):
        parse_seeds(text)
