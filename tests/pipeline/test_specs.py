"""An edit changes the specs of exactly the stages whose results it can change."""

import shutil

import pytest
import yaml

from codream.pipeline.orphans import OWN_STAGE_KINDS

FIGURE_SCRIPTS = {
    "picture",
    "few_shot_figure",
    "temperature_sweep",
    "team_figures",
    "examine",
    "compare_policies",
    "compare_collectives",
    "compare_teams",
    "report",
}
BIAS_PLUGIN = """
import codream
from pixel_values import MAXIMUM


@codream.register("bias", "negative")
class Negative:
    def view(self, frames, layout):
        return MAXIMUM - frames
"""
UNUSED_CLASS = """

@codream.register("bias", "unused")
class Unused:
    def view(self, frames, layout):
        return frames // 2
"""


def read_specs(workspace):
    paths = (workspace / "data/specs").glob("*/*.json")
    return {f"{path.parent.name}@{path.stem}": path.read_bytes() for path in paths}


def find_changed_specs(workspace, **variables):
    """Run `check`, and return the specs that it changes, as `script@name`."""
    before = read_specs(workspace)
    workspace.run("python", "-m", "stages.check", **variables)
    return {name for name, content in read_specs(workspace).items() if before.get(name) != content}


def get_scripts(specs):
    return {name.partition("@")[0] for name in specs}


def append_text(path, text):
    path.write_text(path.read_text() + text)


def test_every_stage_has_one_spec_and_no_spec_is_unused(workspace):
    lock = yaml.load((workspace / "dvc.lock").read_text(), yaml.CSafeLoader)["stages"]
    del lock["check"]
    specs = [
        [dep["path"] for dep in stage["deps"] if dep["path"].startswith("data/specs/")]
        for stage in lock.values()
    ]
    assert {len(paths) for paths in specs} == {1}
    expected = sorted(f"data/specs/{name.replace('@', '/')}.json" for name in read_specs(workspace))
    assert sorted(path for [path] in specs) == expected


def test_pipeline_file_is_short_and_lists_the_own_stage_kinds(root):
    text = (root / "dvc.yaml").read_text()
    assert len(text.splitlines()) < 500
    assert set(yaml.safe_load(text)["stages"]) == OWN_STAGE_KINDS


def test_comments_and_docstrings_in_every_file_rerun_only_check(workspace):
    for path in (*(workspace / "lib").rglob("*.py"), *(workspace / "stages").glob("*.py")):
        edited = path.read_text().replace('"""', '"""Edited.\n\n', 1)
        path.write_text(f"# A comment.\n{edited}\n\n# Another comment.\n")
    append_text(workspace / "params.yaml", "# A comment.\n")
    assert workspace.repro() == set()


def test_check_imports_no_torch_when_nothing_changed(workspace):
    workspace.run("python", "-m", "stages.check")
    imports = workspace.run("python", "-X", "importtime", "-m", "stages.check").stderr
    assert "codream.pipeline.spec_inputs" in imports
    assert "torch" not in imports


def test_check_restores_an_edited_spec(workspace):
    workspace.run("python", "-m", "stages.check")
    append_text(workspace / "data/specs/vae/car_left.json", " ")
    assert find_changed_specs(workspace) == {"vae@car_left"}


def test_doom_code_changes_no_car_or_team_stage(workspace):
    for path in (workspace / "lib/codream/envs/take_cover").glob("*.py"):
        append_text(path, "EDITED = True\n")
    changed = find_changed_specs(workspace)
    assert {"collect@doom", "evaluate@doom_clear"} < changed
    assert {name for name in changed if "doom" not in name} == {"examine@twins"}


def test_figure_code_changes_no_training_or_scoring_stage(workspace):
    append_text(workspace / "lib/codream/reporting/figures.py", "EDITED = True\n")
    assert {"picture"} < get_scripts(find_changed_specs(workspace)) <= FIGURE_SCRIPTS
    append_text(workspace / "lib/codream/reporting/video.py", "EDITED = True\n")
    assert get_scripts(find_changed_specs(workspace)) == {"video", "team_video", "examine"}


def test_a3c_code_changes_only_team_training(workspace):
    append_text(workspace / "lib/codream/marl/a3c.py", "EDITED = True\n")
    assert get_scripts(find_changed_specs(workspace)) == {"train_team"}


def test_settings_change_only_the_stages_that_read_them(workspace):
    unread = {"tasks.car.evolution.sigma": 0.2, "tasks.doom.gradient.steps": 9}
    defaults = {"tasks.car.vision.optimizer": "soap", "policies.car_left.seed": 0}
    workspace.set_params(unread | defaults | {"tasks.doom.evaluation.video_frames": 3})
    expected = {f"video@doom_{name}" for name in ("clear", "twin", "stopped")}
    assert find_changed_specs(workspace) == expected


def test_row_order_changes_a_comparison(workspace):
    workspace.set_params({"comparisons.teams": {"ARMI": "team_armi", "IL": "team_il"}})
    assert workspace.repro() == {"compare_teams@teams", "report"}
    table = (workspace / "plots/comparisons/teams/tables.md").read_text()
    assert table.index("| ARMI") < table.index("| IL")


def test_automatic_device_is_resolved_in_the_spec(workspace):
    workspace.set_params({"device": "auto"})
    assert find_changed_specs(workspace, CUDA_VISIBLE_DEVICES="") == set()
    workspace.set_params({"device": "cuda"})
    expected = {"vae", "encode", "memory", "rule", "translate", "few_shot", "evolve"}
    assert get_scripts(find_changed_specs(workspace)) == expected


def test_plugin_edit_changes_only_the_stages_that_use_it(workspace):
    (workspace / "my_biases.py").write_text(BIAS_PLUGIN)
    (workspace / "pixel_values.py").write_text("MAXIMUM = 255\n")
    workspace.set_params({"plugins": ["my_biases"], "agents.doom_again.bias.kind": "negative"})
    scripts = ("vae", "encode", "picture", "evolve", "evaluate", "video", "diagnose")
    expected = {f"{script}@doom_again" for script in scripts}
    assert find_changed_specs(workspace) == expected
    append_text(workspace / "my_biases.py", UNUSED_CLASS)
    assert find_changed_specs(workspace) == set()
    (workspace / "pixel_values.py").write_text("MAXIMUM = 254\n")
    assert find_changed_specs(workspace) == expected


@pytest.mark.parametrize(
    ("package", "scripts"),
    [
        ("mpe2", {"train_team", "evaluate_team", "baseline_team"}),
        (
            "vizdoom",
            {"collect", "collect_round", "baseline", "evaluate", "video", "train_real_env"}
            | {"diagnose"},
        ),
    ],
)
def test_package_upgrade_changes_the_stages_that_simulate_it(workspace, tmp_path, package, scripts):
    arena = {"environment": "mpe2.simple_spread_v4:parallel_env", "episode_steps": 25}
    workspace.set_params({"arenas.spread": arena, "teams.spreaders": {"arena": "spread"}})
    find_changed_specs(workspace)
    (metadata := tmp_path / f"site/{package}-99.0.dist-info").mkdir(parents=True)
    (metadata / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: 99.0\n")
    changed = find_changed_specs(workspace, PYTHONPATH=str(metadata.parent))
    assert get_scripts(changed) == scripts
    assert all("doom" in name or "spread" in name for name in changed)


def test_dry_run_names_each_change_and_writes_nothing(workspace):
    assert workspace.run("codream", "repro", "--dry").stdout == "Every stage is up to date.\n"
    specs, lock = read_specs(workspace), (workspace / "dvc.lock").read_bytes()
    workspace.set_params({"agents.car_left.memory.steps": 21})
    append_text(workspace / "lib/codream/marl/probes.py", "EDITED = True\n")
    shutil.rmtree(workspace / "data/groups/doom_twin/members")
    lines = workspace.run("codream", "repro", "--dry").stdout.splitlines()
    reasons = dict(line.split(": ", 1) for line in lines)
    assert reasons["memory@car_left"] == "steps: 20 -> 21"
    assert reasons["analyse_team@team_armi"] == "codream.marl.probes: modified"
    assert reasons["gather@doom_twin"] == "data/groups/doom_twin/members: deleted"
    assert reasons["gather@car_pair"] == "if its inputs change, after memory@car_left"
    assert "vae@car_left" not in reasons
    assert (read_specs(workspace), (workspace / "dvc.lock").read_bytes()) == (specs, lock)
