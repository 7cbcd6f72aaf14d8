"""The subcommands of `codream`. Each one imports what it needs, so that `--help` is quick."""

import json
import os
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from codream.common.errors import CodreamError

app = typer.Typer(
    help="Agents that each see only part of the world, trained to act well together.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Targets = Annotated[list[str] | None, typer.Argument(help="Stage names; all by default.")]
JobCount = Annotated[
    int | None,
    typer.Option("--jobs", "-j", min=1, help="Concurrent stages; by default, the cores plus one."),
]
Dry = Annotated[bool, typer.Option("--dry", help="List the stale stages and what changed.")]
PolicyName = Annotated[str, typer.Argument(help="A name in params.yaml, or a .safetensors file.")]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Seed of the episode or the dream.")]
RecordPath = Annotated[Path | None, typer.Option(help="A new .gif or .mp4 file; needs no display.")]
FrameCount = Annotated[int | None, typer.Option(min=1, help="Stop after this number of frames.")]
AllowEnv = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="Allow importing this environment, which the file names."),
]
ArrowKey = StrEnum("ArrowKey", ["left", "right", "up", "down"])


@app.command("init")
def init_workspace(
    directory: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty directory.")],
    profile: Annotated[
        str | None, typer.Option(help="smoke, demo, default, paper, cartpole or NAME-study.")
    ] = None,
    env: Annotated[
        str | None, typer.Option(metavar="ID", help="Learn this gymnasium environment instead.")
    ] = None,
    pixels: Annotated[
        bool, typer.Option("--pixels", help="With --env, learn from rendered frames.")
    ] = False,
) -> None:
    """Make a git and DVC workspace, ready for `dvc repro`."""
    from codream.pipeline.workspace import create_env_workspace, create_workspace

    _disable_windows()
    if env is not None and profile is not None:
        raise CodreamError("--env and --profile both choose the params; give one of them")
    if env is not None:
        create_env_workspace(directory, env, pixels)
    elif pixels:
        raise CodreamError("--pixels needs --env")
    else:
        create_workspace(directory, "default" if profile is None else profile)
    print(f"Made {directory}. Run `codream repro` or `dvc repro` in it.")


@app.command("check")
def check_params(
    file: Annotated[Path, typer.Argument(help="The params file.")] = Path("params.yaml"),
) -> None:
    """Validate params.yaml, naming each bad key and its fix."""
    from codream.config.validation import load_project

    _disable_windows()
    project = load_project(file)
    sections = ("tasks", "agents", "groups", "policies", "arenas", "teams")
    counts = ", ".join(f"{section}: {len(getattr(project, section))}" for section in sections)
    print(f"{file} is valid ({counts}).")


@app.command("repro")
def run_pipeline(targets: Targets = None, jobs: JobCount = None, dry: Dry = False) -> None:
    """Run `dvc repro` with independent stages side by side, then print the scores."""
    from codream.config.loading import read_params_text
    from codream.pipeline.scheduler import reproduce
    from codream.pipeline.staleness import explain_stale_stages

    read_params_text()  # outside a workspace, its error is clearer than DVC's
    if dry:
        reasons = explain_stale_stages(targets or [])
        lines = [f"{stage}: {reason}" for stage, reason in reasons.items()]
        print("\n".join(lines) or "Every stage is up to date.")
        return
    reproduce(targets or [], jobs)
    if not targets:
        from codream.cli.summary import format_summary

        print("\n".join(format_summary()))


@app.command("study")
def run_study(
    name: Annotated[str, typer.Argument(help="car, control, doom, pixel or team.")],
    targets: Targets = None,
    jobs: JobCount = None,
) -> None:
    """Run a study in studies/NAME, with this workspace's code, settings and cache."""
    from codream.config.validation import load_project
    from codream.pipeline.study import enter_study

    load_project()
    with enter_study(name):
        run_pipeline(targets, jobs)


@app.command("play")
def play_episode(
    policy: PolicyName,
    seed: Seed = 0,
    record: RecordPath = None,
    pictures: FrameCount = None,
    allow_env: AllowEnv = None,
) -> None:
    """Watch an episode, beside each agent's view and reconstruction, or a team's attention."""
    from codream.cli.policies import open_policy
    from codream.cli.viewer import play_policy

    play_policy(open_policy(policy, allow_env), seed, record, pictures)


@app.command("dream")
def enter_dream(
    agent: Annotated[str, typer.Argument(help="The agent that hosts the dream.")],
    group: Annotated[
        str | None, typer.Option(help="The group of its guests; its largest by default.")
    ] = None,
    temperature: Annotated[
        float | None, typer.Option(min=0.05, max=5, help="The initial temperature.")
    ] = None,
    hold: Annotated[list[ArrowKey] | None, typer.Option(help="A key that starts pressed.")] = None,
    seed: Seed = 0,
    record: RecordPath = None,
    pictures: FrameCount = None,
) -> None:
    """Act inside an agent's dream, with the arrow keys."""
    from codream.cli.viewer import play_dream

    play_dream(agent, group, temperature, seed, set(map(str, hold or ())), record, pictures)


@app.command("evaluate")
def evaluate_policy(
    policy: PolicyName,
    seeds: Annotated[str, typer.Option(help="Episode seeds, such as 7,10-19.")] = "0-99",
    allow_env: AllowEnv = None,
) -> None:
    """Score a saved policy on any seeds, and print JSON."""
    from codream.cli.policies import compute_returns, open_policy, parse_seeds
    from codream.reporting.scores import summarize_returns
    from codream.storage.results import RETURN_DIGITS, round_floats

    seed_ranges = parse_seeds(seeds)
    returns = compute_returns(open_policy(policy, allow_env), seed_ranges)
    summary = summarize_returns(returns.values()) if len(returns) > 1 else {"episodes": 1}
    print(json.dumps({**summary, "returns": round_floats(returns, RETURN_DIGITS)}, indent=2))


@app.command("push")
def push_results(
    remote: Annotated[
        str | None, typer.Option("--remote", "-r", help="A DVC remote; the default one if omitted.")
    ] = None,
) -> None:
    """Upload the results of every commit, experiment and study, and the run cache."""
    from codream.pipeline.history import push_history

    print(f"Pushed {push_history(remote)} objects.")


@app.command("gc")
def clean_cache(
    force: Annotated[bool, typer.Option("--force", "-f", help="Do not ask.")] = False,
) -> None:
    """Delete the cached results that no commit, experiment, study or workspace refers to."""
    from codream.pipeline.history import collect_garbage

    if not force:
        typer.confirm("Delete cached results that were neither committed nor kept?", abort=True)
    print(f"Deleted {collect_garbage()} objects.")


@app.command("stamp")
def stamp_specs() -> None:
    """Update the stage specs, so that DVC sees edits and upgraded packages without a run."""
    from codream.pipeline.scheduler import CHECK_STAGE

    run_pipeline([CHECK_STAGE])


@app.command("upgrade")
def upgrade_code(
    force: Annotated[bool, typer.Option("--force", "-f", help="Replace edited files too.")] = False,
) -> None:
    """Bring this workspace's lib/, stages/, dvc.yaml and params.yaml to the installed version."""
    from codream.pipeline.upgrade import upgrade_workspace

    if (edited_files := upgrade_workspace(force)) is None:
        print("This workspace already has the installed version.")
        return
    for path in edited_files:
        print(f"Replaced {path}; `git show HEAD~:{path}` has your version.")
    print("Upgraded and committed. `codream repro --dry` lists the stages that will rerun.")


def _disable_windows() -> None:
    """Inspecting an environment may render a frame, and SDL warns where it finds no display."""
    os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
