"""Remotes, diffs between commits, and experiments."""

import json

import boto3
import pytest
from moto.server import ThreadedMotoServer

pytestmark = pytest.mark.slow

POLICY_PATH = "data/policies/car_pair.safetensors"


@pytest.fixture(autouse=True)
def _disable_ec2_metadata(user_environ, monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setitem(user_environ, "AWS_EC2_METADATA_DISABLED", "true")


@pytest.fixture
def local_remote(workspace, tmp_path):
    workspace.run("dvc", "remote", "add", "--default", "store", str(tmp_path / "remote"))


@pytest.fixture
def s3_remote(workspace):
    server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
    server.start()
    url = "http://{}:{}".format(*server.get_host_and_port())
    client = boto3.client(
        "s3", "us-east-1", endpoint_url=url, aws_access_key_id="a", aws_secret_access_key="b"
    )
    client.create_bucket(Bucket="cache")
    workspace.run("dvc", "remote", "add", "--default", "store", "s3://cache/codream")
    for key, value in {"endpointurl": url, "access_key_id": "a", "secret_access_key": "b"}.items():
        workspace.run("dvc", "remote", "modify", "store", key, value)
    yield
    server.stop()


def list_cached_objects(workspace):
    return set(workspace.path.glob(".dvc/cache/files/*/*/*"))


@pytest.mark.parametrize("remote", ["local_remote", "s3_remote"])
def test_clone_pulls_one_policy_or_all_outputs(workspace, tmp_path, request, remote):
    request.getfixturevalue(remote)
    workspace.commit()
    workspace.run("dvc", "push")
    clone = workspace.clone(tmp_path / "clone")
    clone.run("dvc", "pull", POLICY_PATH)
    [cached_path] = list_cached_objects(clone)
    expected = (workspace / POLICY_PATH).read_bytes()
    assert cached_path.read_bytes() == (clone / POLICY_PATH).read_bytes() == expected
    clone.run("dvc", "pull")
    assert clone.repro() == set()
    assert clone.git("status", "--porcelain").stdout == ""


def test_clone_without_remote_computes_identical_outputs(workspace, tmp_path):
    workspace.commit()
    clone = workspace.clone(tmp_path / "clone")
    assert clone.repro("evaluate_team@team_il") == {"train_team@team_il"}
    assert clone.read_output_hashes() == workspace.read_output_hashes()


def test_metrics_diff_lists_only_changed_policy_with_rounded_values(workspace):
    workspace.commit()
    # Two barely trained controllers can have equal scores, so the episode count changes too.
    workspace.set_params({"policies.car_pair.seed": 5, "tasks.car.evaluation.test": 3})
    workspace.repro("evaluate@car_pair")
    workspace.commit()
    table = workspace.run("dvc", "metrics", "diff", "HEAD~", "HEAD").stdout
    header, *rows = map(str.split, table.strip().splitlines())
    assert header == ["Path", "Metric", "HEAD~", "HEAD", "Change"]
    assert ["metrics/car_pair.json", "episodes", "2", "3", "1"] in rows
    assert len(rows) <= 7
    for path, _, *values in rows:
        assert path == "metrics/car_pair.json"
        assert max(map(len, values)) <= 7
    curve_path = "plots/evolution/car_pair.csv"
    workspace.run("dvc", "plots", "diff", "HEAD~", "HEAD", "--targets", curve_path)
    page = (workspace / "dvc_plots/index.html").read_text()
    assert "HEAD~" in page
    assert "dream return" in page


def test_experiment_runs_its_own_params_and_code(workspace):
    workspace.commit()
    module_path = workspace / "lib/codream/reporting/scores.py"
    original_source = module_path.read_text()

    def run_experiment(name, episode_count, *options):
        """Run with an edit that adds a metric called `name`."""
        module_path.write_text(original_source.replace('"episodes":', f'"{name}": 1, "episodes":'))
        options += "--name", name, "--set-param", f"team.evaluation.test={episode_count}"
        workspace.run("dvc", "exp", "run", *options, "evaluate_team@team_il")

    run_experiment("queued", 3, "--queue")
    module_path.write_text("raise SystemExit('this is not the code that was queued')")
    workspace.run("dvc", "exp", "run", "--run-all")
    run_experiment("temporary", 4, "--temp")
    run_experiment("in_place", 5)
    for name, episode_count in {"queued": 3, "temporary": 4, "in_place": 5}.items():
        diff = json.loads(workspace.run("dvc", "exp", "diff", "--json", "HEAD", name).stdout)
        metrics = diff["metrics"]["metrics/team_il.json"]
        assert (metrics[name]["new"], metrics["episodes"]["new"]) == (1, episode_count)


def test_dvc_gc_with_projects_keeps_workspace_and_study_outputs(workspace, run_command):
    study_directory, study_stage = workspace / "studies/team", "train_team@il_clean_0"
    workspace.run("codream", "study", "team", study_stage)
    workspace.commit()
    committed_objects = list_cached_objects(workspace)
    workspace.set_params({"teams.team_il.seed": 9})
    workspace.repro("train_team@team_il")
    uncommitted_objects = list_cached_objects(workspace) - committed_objects
    workspace.git("checkout", ".")
    workspace.run("dvc", "gc", "--force", "--workspace", "--projects", "studies/team")
    assert uncommitted_objects
    assert not uncommitted_objects & list_cached_objects(workspace)
    for directory in (workspace.path, study_directory):
        run_command(directory, "dvc", "checkout", "--force", "--allow-missing")
    assert workspace.repro() == set()
    assert "up to date" in run_command(study_directory, "dvc", "status", study_stage).stdout
