"""What each stage takes from `params.yaml`: the arguments of the `main` in its script."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from codream.common.device import Backend, resolve_device_name
from codream.config.names import match_names
from codream.config.schema import Project
from codream.envs.base import EnvConfig
from codream.envs.multi_agent.base import MultiAgentEnvConfig
from codream.pipeline import selections


class StageConfig(NamedTuple):
    """The config of the stage that runs `stages/<script>.py` for the entry `name`."""

    script: str
    name: str
    arguments: Mapping[str, Any]
    stored_configs: object = ()
    """The configs inside its input files, whose registered components it has to load."""
    simulates: EnvConfig | MultiAgentEnvConfig | None = None
    """The real environment that it runs, if any."""
    classes: Sequence[str | type] = ()
    """Other classes or functions that it loads by their import paths."""


def list_stage_configs(project: Project) -> Iterator[StageConfig]:
    """Yield the config of every stage in `dvc.yaml` but `check`."""
    backend = Backend(project.precision, resolve_device_name(project.device))
    yield from _list_task_stages(project)
    yield from _list_agent_stages(project, backend)
    yield from _list_group_stages(project, backend)
    yield from _list_policy_stages(project, backend)
    yield from _list_team_stages(project)
    yield from _list_report_stages(project)


def _list_task_stages(project: Project) -> Iterator[StageConfig]:
    arguments: dict[str, Any]
    for name, task in project.tasks.items():
        game, entry = task.game, project.rounds.get(name)
        if recording := project.recordings.get(name):
            arguments = {"env_config": game, "path": recording.path, "rounds": recording.rounds}
            yield StageConfig("adopt", name, arguments)
        else:
            arguments = {"env_config": game, "collect": task.collect, **dict(entry or ())}
            script = "collect_round" if entry else "collect"
            stored = _list_policy_contents(project, entry.policy) if entry else ()
            yield StageConfig(script, name, arguments, stored, game, [game.exploration_class])
        if entry is None:
            arguments = {"env_config": game, "episode_counts": task.evaluation.episode_counts}
            arguments["sweeps"] = task.evaluation.sweeps
            yield StageConfig("baseline", name, arguments, simulates=game)


def _list_agent_stages(project: Project, backend: Backend) -> Iterator[StageConfig]:
    for name in [*project.agents, *project.memory_replicas]:
        agent, replica = project.resolve_agent(name), project.memory_replicas.get(name)
        task, common = project.tasks[agent.task], {"task": agent.task, "seed": agent.seed}
        training, stored = common | {"backend": backend}, [task.game, agent.vision]
        source = {"source_agent": replica and replica.source_agent}
        memory = {"config": agent.memory, "predicts_reward": agent.predicts_reward}
        yield StageConfig("memory", name, training | memory | source)
        if replica is None:
            bias, device = {"bias": agent.bias}, {"device_name": backend.device_name}
            yield StageConfig("vae", name, training | bias | {"config": agent.vision}, stored)
            yield StageConfig("encode", name, common | bias | device, stored)
            yield StageConfig("rule", name, training | {"config": agent.rule})
            figure = {"task": agent.task, "temperature": task.dream.temperature}
            yield StageConfig("picture", name, figure | bias, stored)


def _list_group_stages(project: Project, backend: Backend) -> Iterator[StageConfig]:
    arguments: dict[str, Any]
    for name, group in project.groups.items():
        models = project.resolve_group_training(name)
        arguments = {"task": group.task, "members": group.members}
        arguments["config"] = project.resolve_gather(name)
        yield StageConfig("gather", name, arguments)
        arguments = {"config": models.translator, "backend": backend}
        yield StageConfig("translate", name, arguments | {"coupling": models.coupling})
    for name, entry in project.few_shots.items():
        arguments = {"config": project.resolve_few_shot_translator(name), "backend": backend}
        yield StageConfig("few_shot", name, arguments | {"frame_counts": entry.frames})
        yield StageConfig("few_shot_figure", name, {"pair": project.groups[name].members[:2]})


def _list_policy_stages(project: Project, backend: Backend) -> Iterator[StageConfig]:
    arguments: dict[str, Any]
    for name in project.policy_names:
        task, stored = project.get_policy_task(name), _list_policy_contents(project, name)
        source = project.policies[project.get_source_policy(name)]
        env, evaluation = {"env_config": task.game}, task.evaluation
        if (entry := project.real_env_policies.get(name)) is None:
            arguments = project.resolve_policy(name)._asdict()
            arguments |= {"seed": source.seed, "backend": backend, "online": None}
            stage = StageConfig("evolve", name, arguments, [stored, source])
            if source.online:
                models = project.resolve_group_training(source.group)
                arguments["online"] = env | {"config": source.online, "models": models}
                classes = ["stages.online:train_policy", task.game.exploration_class]
                stage = stage._replace(simulates=task.game, classes=classes)
            yield stage
            arguments = env | {"group": source.group, "is_online": source.online is not None}
            arguments["dream"] = project.resolve_policy(name).dream
            yield StageConfig("diagnose", name, arguments, stored, task.game)
        else:
            arguments = env | {
                "source_policy": entry.source_policy,
                "episode_count": entry.episodes,
            }
            search = project.resolve_learner(name, "evolution", entry.search)
            arguments["search"] = search if entry.method == "evolution" else None
            arguments["seed"] = source.seed
            yield StageConfig("train_real_env", name, arguments, stored, task.game)
        arguments = env | {"episode_counts": evaluation.episode_counts}
        arguments["shuffled_observations"] = evaluation.shuffled_observations
        yield StageConfig("evaluate", name, arguments, stored, task.game)
        arguments = env | {"max_frame_count": evaluation.video_frames}
        yield StageConfig("video", name, arguments, stored, task.game)


def _list_team_stages(project: Project) -> Iterator[StageConfig]:
    arguments: dict[str, Any]
    counts = {"episode_counts": project.team.evaluation}
    for name, arena in project.arenas.items():
        yield StageConfig("baseline_team", name, {"env_config": arena} | counts, simulates=arena)
    for name, entry in project.teams.items():
        team = project.resolve_team(name)
        arena, stored, env = team.env_config, [team.network], {"env_config": team.env_config}
        yield StageConfig("train_team", name, team._asdict() | {"seed": entry.seed}, (), arena)
        yield StageConfig("evaluate_team", name, env | counts, stored, arena)
        if name in project.analyses:
            arguments = env | counts | {"config": project.resolve_probes(name)}
            yield StageConfig("analyse_team", name, arguments, stored, arena)
        if figures := project.team_figures.get(name):
            renderers = [arena.renderer] if arena.renderer else []
            yield StageConfig("team_video", name, env, stored, arena, renderers)
            stored = [*stored, project.resolve_team(figures.baseline).network]
            arguments = env | {"baseline": figures.baseline}
            yield StageConfig("team_figures", name, arguments, stored, arena)


def _list_report_stages(project: Project) -> Iterator[StageConfig]:
    report = selections.select_report(project)
    for name, table in report.tables.items():
        yield StageConfig("compare_policies", name, {"rows": table.rows})
    for name, temperatures in report.temperature_sweeps.items():
        yield StageConfig("temperature_sweep", name, {"temperatures": temperatures})
    for name, comparison in report.comparisons.items():
        yield StageConfig("compare_teams", name, {"comparison": comparison})
    arguments: dict[str, Any]
    for name, rows in report.collectives.items():
        names = [policy for row in rows.values() for policy in row.list_policies()]
        arguments = {"rows": rows, "dream": project.tasks[project.collectives[name].task].dream}
        arguments["controllers"] = {n: project.resolve_policy(n).controller for n in names}
        stored = [_list_policy_contents(project, policy) for policy in names]
        yield StageConfig("compare_collectives", name, arguments, stored)
    for name, entry in project.delusions.items():
        names = match_names(entry.policies, project.policies)
        policies = {policy: project.resolve_policy(policy)[:3] for policy in names}
        stored = [_list_policy_contents(project, policy) for policy in names]
        yield StageConfig("examine", name, {"task": entry.task, "policies": policies}, stored)
    yield StageConfig("report", "report", {"selection": report})


def _list_policy_contents(project: Project, policy: str) -> list[object]:
    """Return the configs in the file of `policy` that name registered components."""
    agents = map(project.resolve_agent, project.get_policy_group(policy).members)
    controller = project.resolve_policy(project.get_source_policy(policy)).controller
    return [project.get_policy_task(policy).game, controller, [(a.bias, a.vision) for a in agents]]
