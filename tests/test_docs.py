import hashlib
import re
import shlex
import shutil
from contextlib import chdir
from importlib.util import find_spec

import pytest
import yaml

from codream.config.profile import list_profiles, write_params
from codream.config.validation import load_project
from codream.pipeline.report import compute_table_pages, evaluate_claims
from codream.storage.headers import read_manifest
from codream.storage.migrations import RENAMED_PARAMS
from codream.world_model.data.recording_import import import_recording
from docs.generator.pages import (
    compute_all_table_pages,
    compute_manual_pages,
    select_scored_results,
)

MAX_IMAGE_BYTES = 15e6


def read_snippets(path, language):
    return re.findall(rf"```{language}\n(.*?)```", path.read_text(), re.DOTALL)


def find_snippet(path, language, text):
    [snippet] = [snippet for snippet in read_snippets(path, language) if text in snippet]
    return snippet


def list_pages(root):
    return [root / "README.md", root / "CHANGELOG.md", *sorted(root.glob("docs/*.md"))]


def list_keys(values):
    for key, value in values.items():
        yield key
        yield from list_keys(value) if isinstance(value, dict) else ()


def write_merged_params(directory, base_text, snippet):
    """Write `base_text` with the entries of `snippet` added, as a reader of the docs would."""
    values = yaml.safe_load(base_text)
    for key, section in yaml.safe_load(snippet).items():
        values[key] = values.get(key, {}) | section if isinstance(section, dict) else section
    (directory / "params.yaml").write_text(yaml.safe_dump(values))
    return directory / "params.yaml"


def write_extending_params(root, directory, text):
    """Write the minimal params of extending.md, merged with its snippet that contains `text`."""
    page = root / "docs/extending.md"
    base_text = read_snippets(page, "yaml")[0]
    return write_merged_params(directory, base_text, find_snippet(page, "yaml", text))


def test_generated_pages_are_current(root):
    with chdir(root):
        for path, blocks in (compute_all_table_pages() | compute_manual_pages()).items():
            assert path.read_text() == "\n\n".join(blocks) + "\n", f"{path}: run `make docs`"


@pytest.mark.parametrize("study", ["car", "control", "doom", "team"])
def test_study_params_match_profile(root, tmp_path, study):
    write_params(root / "params.yaml", f"{study}-study", tmp_path / "params.yaml")
    header, _, body = (root / f"studies/{study}/params.yaml").read_text().partition("\n")
    assert body == (tmp_path / "params.yaml").read_text()
    assert header.endswith(hashlib.sha256(body.encode()).hexdigest()[:16])


def test_reference_lists_every_setting(root, project):
    sections = [*project.tasks.values(), project.team, *project.arenas.values()]
    sections += [project.resolve_policy(name).search for name in project.policies]
    dumps = (
        section.model_dump(exclude={"spaces": True, "game": {"spaces"}}) for section in sections
    )
    expected = {*dict(project), *(key for values in dumps for key in list_keys(values))}
    listed = set(re.findall(r"^\| `(\w+)` \|", (root / "docs/params.md").read_text(), re.MULTILINE))
    assert expected <= listed
    assert "spaces" not in listed


@pytest.mark.parametrize(
    "cells",
    [
        "| `environment` | string | required |",
        "| `device` | `cpu`, `cuda`, `auto` | `cpu` |",
        "| `coupling` | mapping, or null | `null` |",
    ],
)
def test_reference_gives_defaults(root, cells):
    assert cells in (root / "docs/params.md").read_text()


def test_pipeline_page_lists_every_profile_and_stage(root):
    text = (root / "docs/pipeline.md").read_text()
    stages = yaml.safe_load((root / "dvc.yaml").read_text())["stages"]
    assert [name for name in list_profiles() if f"| `{name}` |" not in text] == []
    assert [name for name in stages if f"`{name}`" not in text] == []


def test_changelog_lists_every_renamed_setting(root):
    text = (root / "CHANGELOG.md").read_text()
    assert [name for name in RENAMED_PARAMS.values() if f"{name}`" not in text] == []


def test_links_resolve(root):
    for page in list_pages(root):
        for file, anchor in re.findall(r"\]\(<?(?!http)([^)#>]*)#?([^)>]*)>?\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), (page, file)
            if anchor:
                titles = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
                anchors = [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]
                assert anchor in anchors, (page, file)


def test_source_files_named_in_docs_exist(root):
    directories = ("lib", "examples")
    paths = [
        f"/{path.relative_to(root)}" for x in directories for path in root.glob(f"{x}/**/*.py")
    ]
    for page in root.glob("docs/*.md"):
        for name in re.findall(r"`([\w/]+\.py)`", page.read_text()):
            assert any(path.endswith(f"/{name}") for path in paths), (page, name)


def test_committed_images_fit_size_limit(root, run_command):
    files = run_command(root, "git", "ls-files", "*.png", "*.gif").stdout.splitlines()
    assert 0 < sum((root / file).stat().st_size for file in files) < MAX_IMAGE_BYTES


def test_car_study_claim_outcomes(root):
    with chdir(root / "studies/car"):
        results = list(evaluate_claims(select_scored_results(load_project())))
    outcomes = {result.case: result.outcome for result in results}
    assert outcomes["Algorithm 1"] == "contradicted"
    assert outcomes["a half inside a strip"] == "open"
    assert {result.outcome for result in results if result.seed_count < 3} == {"open"}


def test_only_algorithm_1_row_has_published_score(root):
    with chdir(root / "studies/car"):
        pages = compute_table_pages(select_scored_results(load_project()))
    lines = [line for blocks in pages.values() for block in blocks for line in block.splitlines()]
    assert [line.split(" | ")[0] for line in lines if "(751)" in line] == ["| Algorithm 1"]


def test_every_params_snippet_has_a_test(root):
    counts = {page.name: len(read_snippets(page, "yaml")) for page in list_pages(root)}
    expected = {"params.md": 1, "extending.md": 4}
    assert {name: count for name, count in counts.items() if count} == expected


def test_new_agent_snippet_is_valid(root, tmp_path):
    [snippet] = read_snippets(root / "docs/params.md", "yaml")
    path = write_merged_params(tmp_path, (root / "params.yaml").read_text(), snippet)
    assert "car_mixed" in load_project(path).policies


def test_minimal_params_snippet_is_valid(root, tmp_path):
    project = load_project(write_extending_params(root, tmp_path, "Pendulum"))
    assert project.get_policy_task("main").game.env_id == "Pendulum-v1"


@pytest.mark.skipif(find_spec("mpe2") is None, reason="mpe2 is not installed")
def test_multi_agent_snippet_is_valid(root, tmp_path):
    project = load_project(write_extending_params(root, tmp_path, "arenas"))
    assert project.resolve_team("spreaders").env_config.agent_count == 3


def test_plugin_snippet_is_valid(root, tmp_path, run_command):
    write_extending_params(root, tmp_path, "plugins")
    shutil.copy(root / "examples/pixelate_bias.py", tmp_path)
    # A subprocess keeps the plugin out of this process's registry.
    assert "is valid" in run_command(tmp_path, "codream", "check").stdout


def test_recording_example_can_be_imported(root, tmp_path, run_command):
    script = find_snippet(root / "docs/extending.md", "python", "h5py")
    assert "codream" not in script
    run_command(tmp_path, "python", "-c", script)
    project = load_project(write_extending_params(root, tmp_path, "recordings"))
    source, output_directory = tmp_path / project.recordings["main"].path, tmp_path / "rollouts"
    import_recording(source, project.tasks["main"].game, 0, output_directory)
    manifest = read_manifest(output_directory, "rollouts")
    assert len(manifest["rows"]) == 2  # one shard for each episode, of which the first is held out
    assert manifest["real_steps"] == sum(manifest["rows"]) - 2


@pytest.mark.parametrize("page", ["README.md", "docs/teams.md"])
def test_policy_example_plays_an_episode(root, completed_workspace, run_command, page):
    [script] = read_snippets(root / page, "python")
    assert -200 < float(run_command(completed_workspace, "python", "-c", script).stdout) < 1000


@pytest.mark.slow
def test_viewer_commands_write_videos(root, completed_workspace, run_command, tmp_path):
    workspace = shutil.copytree(completed_workspace, tmp_path / "copy")
    for line in "".join(read_snippets(root / "docs/watching.md", "sh")).splitlines():
        assert run_command(workspace, *shlex.split(line)).stdout.startswith(("Wrote", "{"))
    assert all((workspace / name).stat().st_size for name in ("lap.gif", "team.mp4", "dream.gif"))
