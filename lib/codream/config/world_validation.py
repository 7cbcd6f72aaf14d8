"""Finds the mistakes in tasks, agents, groups and policies that involve more than one key."""

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

from codream.common.registry import get_component
from codream.common.seeding import SEEDS_PER_SPLIT
from codream.config.names import find_unknown_name
from codream.config.schema import Project
from codream.world_model.learners.base import DreamSummary
from codream.world_model.learners.cma_es import MAX_PARAMETERS
from codream.world_model.models.controller import ControllerSpec
from codream.world_model.models.vision import compute_latent_dim


def find_unknown_names(project: Project) -> Iterator[str]:
    """Yield each reference to a missing entry, and each task without one source of rollouts."""
    for section in ("agents", "memory_replicas", "groups", "policies", "real_env_policies"):
        for name, entry in getattr(project, section).items():
            if entry.task is not None:
                key = f"{section}.{name}.task"
                yield from find_unknown_name(key, entry.task, "task", project.tasks)
    for name, replica in project.memory_replicas.items():
        key = f"memory_replicas.{name}.source_agent"
        yield from find_unknown_name(key, replica.source_agent, "agent", project.agents)
    agent_names = [*project.agents, *project.memory_replicas]
    for name, group in project.groups.items():
        for member in group.members:
            yield from find_unknown_name(f"groups.{name}.members", member, "agent", agent_names)
    for name, policy in project.policies.items():
        key = f"policies.{name}.group"
        yield from find_unknown_name(key, policy.group, "group", project.groups)
    for name, derived in project.real_env_policies.items():
        key = f"real_env_policies.{name}.source_policy"
        yield from find_unknown_name(key, derived.source_policy, "policy", project.policies)
        if name in project.policies:
            yield f"real_env_policies.{name}: a policy has this name and its files; rename one"
    for name, entry in project.rounds.items():
        key = f"rounds.{name}.policy"
        yield from find_unknown_name(key, entry.policy, "policy", project.policies)
    yield from _find_source_problems(project)


def _find_source_problems(project: Project) -> Iterator[str]:
    for section in ("random_play", "rounds", "recordings"):
        for name in getattr(project, section):
            yield from find_unknown_name(section, name, "task", project.tasks)
    for name, task in project.tasks.items():
        if [*project.random_play, *project.rounds, *project.recordings].count(name) != 1:
            yield f"tasks.{name}: needs one source of rollouts: random_play, rounds or recordings"
        elif name not in project.recordings and task.collect is None:
            yield f"tasks.{name}.collect: can be null only if the task is under recordings"
        elif name in project.recordings and task.collect and "collect" in task.model_fields_set:
            yield f"tasks.{name}.collect: the task is under recordings; remove this section"


def find_conflicts(project: Project) -> Iterator[str]:
    """Yield the settings that are valid alone, but not together."""
    if problems := list(_find_round_conflicts(project)):
        yield from problems
        return
    for section, find in (
        ("agents", _find_agent_conflicts),
        ("memory_replicas", _find_replica_conflicts),
        ("groups", _find_group_conflicts),
        ("policies", _find_policy_conflicts),
        ("real_env_policies", _find_real_env_conflicts),
    ):
        for name in getattr(project, section):
            yield from find(project, name, f"{section}.{name}")


def _find_round_conflicts(project: Project) -> Iterator[str]:
    for name, entry in project.rounds.items():
        if entry.after != (task := project.get_policy_group(entry.policy).task):
            yield f"rounds.{name}.after: should be {task}, the task of policy {entry.policy}"
        elif project.tasks[name].game != project.tasks[task].game:
            yield f"tasks.{name}.game: should equal that of {task}, whose rollouts it keeps"
    try:
        TopologicalSorter({name: [r.after] for name, r in project.rounds.items()}).prepare()
    except CycleError as error:
        yield f"rounds: {' -> '.join(error.args[1])} is a cycle; start from a task in random_play"
        return
    for name in project.rounds:
        explorations = map(project.get_exploration, _list_source_tasks(project, name))
        if sum(config.seed_count for config in explorations if config) > SEEDS_PER_SPLIT:
            yield f"tasks.{name}.collect: all its rounds play at most {SEEDS_PER_SPLIT:,} seeds"


def _list_source_tasks(project: Project, task: str) -> Iterator[str]:
    """Yield `task`, and the tasks whose rollouts it keeps."""
    yield task
    if task in project.rounds and project.rounds[task].after in project.tasks:
        yield from _list_source_tasks(project, project.rounds[task].after)


def _find_agent_conflicts(project: Project, name: str, key: str) -> Iterator[str]:
    agent = project.resolve_agent(name)
    task = project.tasks[agent.task]
    yield from (f"{key}.bias.{problem}" for problem in agent.bias.find_conflicts(task.game))
    if task.game.has_frames and agent.vision.latent:
        problems = agent.vision.find_conflicts(task.game.get_frame_size())
        yield from (f"{key}.vision.{problem}" for problem in problems)
    if (body := task.game.layout.body) and agent.bias.hides_body(task.game.layout):
        yield (
            f"{key}.bias.window: hides the agent's body; a magnified window must hold columns "
            f"{body.left} to {body.left + body.width - 1} of rows {body.top} to "
            f"{body.top + body.height - 1}"
        )
    predicts_termination = task.memory.death_weight is not None
    if (agent.memory.death_weight is not None) != predicts_termination:
        yield f"{key}.memory.death_weight: should be null if and only if the task's is"
    elif agent.rule and agent.rule.endings and not predicts_termination:
        yield f"{key}: rule.endings needs a memory.death_weight, or a dream would never end"


def _find_replica_conflicts(project: Project, name: str, key: str) -> Iterator[str]:
    replica = project.memory_replicas[name]
    if name in project.agents:
        yield f"{key}: an agent has this name and its files; rename one"
    if replica.task != (task := project.agents[replica.source_agent].task):
        yield f"{key}.task: should be {task}, the task of agent {replica.source_agent}"


def _find_group_conflicts(project: Project, name: str, key: str) -> Iterator[str]:
    group = project.groups[name]
    if len(set(group.members)) < len(group.members):
        yield f"{key}.members: names an agent twice; list each once"
    sizes = {}
    for member in group.members:
        if (agent := project.resolve_agent(member)).task != group.task:
            yield (
                f"{key}.members: {member} plays {agent.task}, not {group.task}; "
                "a group has one task"
            )
        latent_dim = compute_latent_dim(agent.vision, project.tasks[agent.task].game)
        sizes[member] = latent_dim, agent.memory.hidden, agent.memory.gaussians
    if len(set(sizes.values())) > 1:
        actual = ", ".join(f"{member} has {values}" for member, values in sizes.items())
        yield (
            f"{key}.members: need the same size of z, memory.hidden and memory.gaussians, "
            f"but {actual}"
        )
    task_names = list(_list_source_tasks(project, group.task))
    explorations = list(filter(None, map(project.get_exploration, task_names)))
    if len(explorations) < len(task_names):  # a recording's size is not known yet
        return
    task = project.tasks[group.task]
    gather = project.resolve_gather(name)
    max_length = max(config.get_max_episode_length(task.game) for config in explorations)
    if gather.warm_up > max_length and not gather.first_steps:
        yield f"{key}: gather.warm_up is longer than an episode; keep it within {max_length}"
    max_frames = sum(c.seed_count * c.get_max_rows_per_seed(task.game) for c in explorations)
    if len(group.members) > 1 and (gather.co_observed or 0) > max_frames:
        yield (
            f"{key}: gather.co_observed is {gather.co_observed}, but the rollouts will have about "
            f"{max_frames} frames at most; lower it, or collect more"
        )


def _find_policy_conflicts(project: Project, name: str, key: str) -> Iterator[str]:
    group, task = project.get_policy_group(name), project.get_policy_task(name)
    policy, member_count = project.resolve_policy(name), len(group.members)
    if project.policies[name].task not in (None, group.task):
        yield f"{key}.task: should be {group.task}, the task of group {policy.group}"
    rollouts, turn_count = policy.dream.rollouts, policy.dream.count_sharing_turns(member_count)
    if rollouts % turn_count:
        yield (
            f"{key}.dream.rollouts: {rollouts} must be divisible by the number of hosts "
            f"({turn_count}); use {rollouts + turn_count - rollouts % turn_count}"
        )
    spec = _build_controller_spec(project, name)
    match policy.dream.hosting if member_count > 1 else None:
        case "together" if task.coupling is None:
            yield f"{key}.dream.hosting: together needs tasks.{group.task}.coupling; add it as {{}}"
        case "alone" if policy.controller.aggregator not in ("sum", "mean"):
            yield f"{key}.controller.aggregator: a host that dreams alone needs sum or mean"
        case "apart" if spec.voter_count == 1:
            yield f"{key}.controller.aggregator: members that dream apart need vote"
    if policy.dream.hosting == "apart":
        spec, member_count = spec.get_voter_spec(), 1
    summary = DreamSummary(spec, policy.dream, member_count, task.memory.death_weight is not None)
    learner = get_component("learner", policy.learner)(policy.search)
    yield from (f"{key}.{problem}" for problem in learner.find_conflicts(summary))


def _find_real_env_conflicts(project: Project, name: str, key: str) -> Iterator[str]:
    entry, task = project.real_env_policies[name], project.get_policy_group(name).task
    source = entry.source_policy
    if entry.task not in (None, task):
        yield f"{key}.task: should be {task}, the task of policy {source}"
    elif entry.method == "stopping":
        if project.policies[source].online:
            yield f"{key}.source_policy: {source} is online, so it was chosen on validation already"
        if entry.search:
            yield f"{key}.search: early stopping takes the search of {source}; remove this section"
    elif (count := _build_controller_spec(project, source).parameter_count) > MAX_PARAMETERS:
        yield (
            f"{key}.source_policy: its controller has {count:,} weights, and evolution takes "
            f"{MAX_PARAMETERS:,}"
        )
    elif project.resolve_learner(name, "evolution", entry.search).whitening is not None:
        yield f"{key}.search.whitening: needs a dream; set it to null"


def _build_controller_spec(project: Project, policy: str) -> ControllerSpec:
    members = project.get_policy_group(policy).members
    agent = project.resolve_agent(members[0])
    env_config = project.get_policy_task(policy).game
    return ControllerSpec.from_sizes(
        env_config,
        project.resolve_policy(policy).controller,
        len(members),
        compute_latent_dim(agent.vision, env_config),
        agent.memory.hidden,
    )
