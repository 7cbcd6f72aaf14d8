"""The outputs and the failure modes of the whole pipeline, on the smoke profile."""

import filecmp
import json
import re
import shutil
from pathlib import Path

import pytest
from dvc.utils.serialize import load_yaml
from PIL import Image, ImageSequence

from codream.reporting.intervals import Estimate
from codream.storage.files import remove_path

CAR_POLICIES = ["car_clear", "car_left", "car_right", "car_pair"]
DOOM_POLICIES = ["doom_clear", "doom_twin", "doom_again", "doom_stopped"]
TEAM_LABELS = {"team_armi": "ARMI", "team_il": "IL"}
SUMMARY_KEYS = ["mean", "sem", "median", "episodes"]
# Every write to /dev/full fails with ENOSPC.
FULL_DISK_SCRIPT = """
import pathlib, runpy, sys
write_bytes = pathlib.Path.write_bytes
pathlib.Path.write_bytes = lambda path, content: write_bytes(pathlib.Path("/dev/full"), content)
del sys.argv[0]
runpy.run_module("stages." + sys.argv[0], run_name="__main__")
"""


def read_metrics(directory, name):
    return json.loads((directory / f"metrics/{name}.json").read_text())


@pytest.mark.parametrize("name", CAR_POLICIES)
def test_car_policy_has_metrics_and_video(completed_workspace, name):
    metrics = read_metrics(completed_workspace, name)
    assert list(metrics)[:4] == SUMMARY_KEYS
    assert metrics["episodes"] == 2
    assert metrics["coverage"] == (0.5 if name in ("car_left", "car_right") else 1)
    assert 0 < metrics["real_steps"] <= 4 * 4 * 12 * 4
    with Image.open(completed_workspace / f"plots/episodes/{name}.gif") as video:
        # A GIF merges equal consecutive frames, and adds up their durations.
        assert sum(frame.info["duration"] for frame in ImageSequence.Iterator(video)) == 25 * 80


def test_every_stage_but_check_logs_its_time(completed_workspace):
    lines = (completed_workspace / "data/timings.csv").read_text().splitlines()
    rows = [line.split(",") for line in lines]
    locked_stages = load_yaml(completed_workspace / "dvc.lock")["stages"]
    assert {stage for stage, _, _ in rows} == set(locked_stages) - {"check"}
    assert all(float(wall_time) > 0 and float(cpu_time) > 0 for _, wall_time, cpu_time in rows)


@pytest.mark.parametrize(
    "name", ["data/policies/car_pair.safetensors", "data/rollouts/car/00000.h5"]
)
def test_overwriting_output_does_not_alter_cache(workspace, name):
    path = workspace / name
    expected = path.read_bytes()
    path.unlink()
    workspace.run("dvc", "checkout", "--force", name)
    path.chmod(0o644)  # root could write to a read-only link without this
    path.write_bytes(b"other content")
    workspace.run("dvc", "checkout", "--force", name)
    assert path.read_bytes() == expected


def test_memory_replica_differs_from_source_only_in_mdn_rnn(completed_workspace):
    agents = completed_workspace / "data/agents/doom"
    source, replica = agents / "doom_clear", agents / "doom_twin"
    names = [path.relative_to(source) for path in source.rglob("*.*")]
    _, different, missing = filecmp.cmpfiles(source, replica, names, shallow=False)
    assert (different, missing) == ([Path("memory.safetensors")], [])
    page = (completed_workspace / "plots/delusions/twins/tables.md").read_text()
    assert "of 2 policies are deluded" in page


def test_on_policy_round_is_counted_in_metrics_and_table(completed_workspace):
    initial = read_metrics(completed_workspace, "doom_clear")
    retrained = read_metrics(completed_workspace, "doom_again")
    assert (initial["rounds"], retrained["rounds"]) == (0, 1)
    assert retrained["real_steps"] > initial["real_steps"]
    page = (completed_workspace / "plots/tables/doom.md").read_text()
    assert page.endswith(f"| {retrained['real_steps']:,} | 1 |\n")
    assert "| open-loop sweep |" in page


def test_collective_table_compares_collective_with_best_member(completed_workspace):
    left, right, pair = (read_metrics(completed_workspace, n)["mean"] for n in CAR_POLICIES[1:])
    page = (completed_workspace / "plots/collectives/car/tables.md").read_text()
    row = re.search(r"\| halves \| Occ\. \| 2 \| 0\.0% \| 100\.0% \| 1 \| (.*)", page)[1]
    assert "(751)" not in page  # the published score does not apply to the `vote` aggregator
    best = max(left, right)
    expected_scores = [min(left, right), (left + right) / 2, best, pair, pair - best]
    for cell, expected in zip(row.split(" | ")[:5], expected_scores, strict=True):
        number = cell.split()[0]
        resolution = 10.0 ** -len(number.partition(".")[2])
        assert float(number) == pytest.approx(expected, abs=resolution / 2 + 0.1)


@pytest.mark.parametrize(("name", "label"), TEAM_LABELS.items())
def test_team_has_metrics_and_table_row(completed_workspace, name, label):
    metrics = read_metrics(completed_workspace, name)
    assert list(metrics)[:4] == SUMMARY_KEYS
    assert metrics["real_steps"] == 800
    test_score = Estimate(metrics["mean"], metrics["ci95"])
    page = (completed_workspace / "plots/comparisons/teams/tables.md").read_text()
    assert re.search(rf"\| {label} \| 1 \|.* {test_score} \|\n", page)


def test_team_video_has_one_frame_per_step(completed_workspace):
    with Image.open(completed_workspace / "plots/team_figures/team_armi/hunt.gif") as video:
        assert video.n_frames == 50


def test_repro_of_completed_workspace_prints_only_summary(workspace):
    *lines, warning, report_line = workspace.run("codream", "repro").stdout.splitlines()
    assert report_line.endswith(str(workspace / "data/report.html"))
    assert [line.split(":")[0] for line in lines] == [*CAR_POLICIES, *DOOM_POLICIES, *TEAM_LABELS]
    assert all("(mean ± 95% interval over 2 test episodes)" in line for line in lines)
    assert all("; random actions: " in line for line in lines)
    assert warning.startswith("Not clearly better than random actions: ")
    assert lines[3].endswith(str(workspace / "plots/episodes/car_pair.gif"))


def test_dvc_shows_every_metric_and_plot(workspace):
    table = workspace.run("dvc", "metrics", "show").stdout
    assert all(f"metrics/{kind}/car_left.json" in table for kind in ("vision", "memory", "rule"))
    assert "car_left to car_right" in table
    assert workspace.run("dvc", "plots", "show").stderr == ""
    page = (workspace / "dvc_plots/index.html").read_text()
    for kind in ("vision", "memory", "rule", "evolution", "reconstructions", "dreams", "episodes"):
        assert re.search(rf"plots.{kind}.car_left", page), kind
    assert "car_left to car_right" in page


def test_invalid_param_stops_dvc_repro_before_training(workspace):
    workspace.set_params({"tasks.car.vision.latnt": 4})
    result = workspace.run("dvc", "repro", succeeds=False)
    assert re.findall(r"Running stage '(.*)'", result.stdout) == ["check"]
    assert "error: params.yaml: tasks.car.vision.latnt: unknown key; did you mean" in result.stderr


def test_failed_stage_prints_error_and_blocks_downstream_stages(workspace):
    workspace.set_params({"agents.car_left.memory.learning_rate": 1e12})
    result = workspace.run("codream", "repro", "evolve@car_left", succeeds=False)
    assert "memory@car_left | error: the memory loss turned NaN" in result.stdout
    assert "Traceback" not in result.stdout + result.stderr
    assert "gather@" not in result.stdout
    assert not list(workspace.path.glob("data/agents/car/car_left/memory*"))


def test_corrupt_input_gives_one_error_line_and_no_output(workspace):
    shard_path = workspace / "data/rollouts/car/00001.h5"
    shard_path.unlink()
    shard_path.write_bytes(b"not HDF5")
    shutil.rmtree(workspace / "data/agents/car/car_left/latents")
    result = workspace.run("python", "-m", "stages.encode", "car_left", succeeds=False)
    [line] = result.stderr.splitlines()
    assert line.startswith("error: data/rollouts/car/00001.h5 is damaged")
    assert not list(workspace.path.glob("data/agents/car/car_left/latents*"))


@pytest.mark.parametrize(
    ("script", "name", "output"),
    [
        ("collect", "doom", "data/rollouts/doom"),
        ("train_team", "team_il", "data/early/team_il.safetensors"),
    ],
)
def test_full_disk_gives_one_error_line_and_no_output(workspace, script, name, output):
    remove_path(workspace / output)
    command = "python", "-c", FULL_DISK_SCRIPT, script, name
    result = workspace.run(*command, succeeds=False, CODREAM_WORKERS="1")
    lines = [line for line in result.stderr.splitlines() if "done in" not in line]
    assert lines == [f"error: {output} could not be written: No space left on device"]
    assert not (workspace / output).exists()
    assert not list(workspace.path.rglob("*.partial"))


def test_stage_imports_library_of_its_workspace(make_workspace):
    workspace = make_workspace("smoke")
    with (workspace / "lib/codream/pipeline/check.py").open("a") as file:
        file.write("print('workspace library')\n")
    assert workspace.run("python", "-m", "stages.check").stdout == "workspace library\n"
