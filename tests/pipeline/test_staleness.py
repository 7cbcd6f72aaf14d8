"""Under real DVC, only stale stages rerun, and every stale one does."""

import re

import pytest

TRAINING_KINDS = {"vae", "encode", "memory", "rule", "translate", "evolve"}


def select_training(stages):
    kinds = TRAINING_KINDS | {"memory_replica", "train_team"}
    return {stage for stage in stages if stage.partition("@")[0] in kinds}


def test_second_run_runs_only_check(workspace):
    lock = (workspace / "dvc.lock").read_bytes()
    assert workspace.repro() == set()
    assert (workspace / "dvc.lock").read_bytes() == lock


def test_new_bias_retrains_its_agent_and_groups_and_reverting_runs_nothing(workspace):
    hashes, params = workspace.read_output_hashes(), (workspace / "params.yaml").read_bytes()
    workspace.set_params({"agents.car_left.bias.window.width": 30})
    agent = {f"{kind}@car_left" for kind in ("vae", "encode", "memory", "rule")}
    groups = {f"{kind}@car_{g}" for kind in ("translate", "evolve") for g in ("left", "pair")}
    assert select_training(workspace.repro("evolve")) == agent | groups
    (workspace / "params.yaml").write_bytes(params)
    assert workspace.repro() == set()
    assert workspace.read_output_hashes() == hashes


def test_device_setting_reaches_training_and_leaves_collection_cached(workspace):
    workspace.set_params({"device": "cuda"})
    result = workspace.run("dvc", "repro", "vae@car_left", succeeds=False, CUDA_VISIBLE_DEVICES="")
    assert re.findall(r"Running stage '(.*)'", result.stdout) == ["check", "vae@car_left"]
    assert "error: device is cuda, but PyTorch finds no CUDA GPU" in result.stderr


@pytest.mark.slow
def test_new_entries_retrain_nothing_else_and_their_removal_leaves_no_file(workspace):
    files, params = workspace.list_files(), (workspace / "params.yaml").read_bytes()
    hashes, user_file = workspace.read_output_hashes(), workspace / "plots/mine.txt"
    user_file.write_text("not an output of the pipeline")
    policy = {"group": "new", "controller": {"aggregator": "sum"}, "dream": {"hosting": "turns"}}
    workspace.set_params(
        {
            "agents.new": {"task": "car", "seed": 7},
            "groups.new": {"task": "car", "members": ["new", "car_left"]},
            "policies.new": policy,
            "teams.hunters": {"arena": "toxic", "seed": 7},
        }
    )
    expected = {f"{kind}@new" for kind in TRAINING_KINDS} | {"train_team@hunters"}
    assert select_training(workspace.repro()) == expected
    (workspace / "params.yaml").write_bytes(params)
    assert select_training(workspace.repro()) == set()
    assert workspace.read_output_hashes() == hashes
    assert workspace.list_files() == files | {user_file.relative_to(workspace.path)}


@pytest.mark.slow
def test_forced_rerun_writes_the_same_bytes_with_another_pool_size(workspace):
    hashes = workspace.read_output_hashes()
    stages = [f"{kind}@car_left" for kind in ("vae", "encode", "memory", "rule", "picture")]
    stages += [f"{k}@car_pair" for k in ("gather", "translate", "evolve", "evaluate", "video")]
    stages += ["collect@car", "collect_round@doom_again", "evolve@doom_clear", "examine@twins"]
    stages += [f"{kind}_team@team_armi" for kind in ("train", "evaluate", "analyse")]
    stages += ["team_figures@team_armi", "team_video@team_armi"]
    assert workspace.repro("--force", "-s", *stages, CODREAM_WORKERS="2") == set(stages)
    assert workspace.read_output_hashes() == hashes
