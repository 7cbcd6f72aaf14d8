"""The errors that `load_project` gives for edits of the default params."""

import datetime

import pytest
import yaml

from codream.common.errors import CodreamError
from codream.config import memory_validation
from codream.config.validation import load_project

DELETED = object()
POLICY = {"learner": "gradient"}
SAMPLED_TERMINATION = POLICY | {"group": "doom_clear", "dream": {"min_continue_probability": None}}
REAL_ENV = {"source_policy": "car_clear", "method": "evolution", "episodes": 1}
DOOM_REAL_ENV = REAL_ENV | {"source_policy": "doom_clear"}
STOPPING = REAL_ENV | {"method": "stopping"}
REPLICA = {"task": "car", "source_agent": "car_clear"}
ALONE = {"car_left": "car_left", "car_right": "car_right"}
COLLECTIVE = {"task": "car", "together": {"a": "car_pair"}, "alone": ALONE}
CAR_SELECTION = {"task": "car", "policies": "car_pair"}
FEW_SHOT = {"frames": [9], "translator": {"meta": {}}}
TEAM = {"arena": "toxic"}
PETTINGZOO_ARENA = {"environment": "mpe2.simple_v3:parallel_env", "episode_steps": 25}

TASK_ERRORS = [
    ("tasks.car.memory.hiden", 8, "tasks.car.memory.hiden: unknown key; did you mean hidden?"),
    ("tasks.car.game", DELETED, "tasks.car.game: missing"),
    ("tasks.car.rule.steps", 0, "steps: should be greater than or equal to 1, not 0"),
    ("tasks.car.rule.steps", 2.5, "steps: should be a valid integer"),
    ("tasks.car.rule.steps", True, "steps: should be a number, not true"),
    ("tasks.car.dream.temperature", float("nan"), "temperature: should be a finite number"),
    ("tasks.car.game.dashboard", "no", "dashboard: should be a valid boolean"),
    ("tasks.car.memory.hidden", 10**6, "hidden: should be less than or equal to 2048"),
    ("tasks.car.collect.episodes_per_track", 5000, "lower one of them, and raise tracks"),
    ("tasks.car.gather.warm_up", -1, "warm_up: should be greater than or equal to 0"),
    ("tasks.car.collect.tracks", 20, "lower it, or collect more"),
    ("tasks.car.collect", None, "can be null only if the task is under recordings"),
    ("tasks.car.vision.network", "world_models", "world_models needs 4 widths, not 3"),
    ("tasks.car.gradient.stepz", 1, "tasks.car.gradient.stepz: unknown key; did you mean steps?"),
    ("tasks.doom.game.name", "doom", "doom.game: name should be one of car_racing, take_cover"),
    ("tasks.doom.game.gama", 2, "tasks.doom.game.gama: unknown key; did you mean gamma?"),
    ("tasks.doom.collect.tracks", 9, "tasks.doom.collect.tracks: unknown key"),
    ("tasks.doom.memory.death_weight", None, "needs a rule, a memory.death_weight or both"),
    ("random_play", ["car", "doom"], "tasks.other: needs one source of rollouts"),
    ("random_play", DELETED, "random_play: missing"),
]
AGENT_ERRORS = [
    ("agents.car_left.rule.stepz", 8, "car_left.rule.stepz: unknown key; did you mean steps?"),
    ("agents.car_left.vision", None, "car_left.vision: is blank; remove the key, or write {}"),
    ("agents.car_left.task", "cra", "there is no task cra; did you mean car?"),
    ("agents.car_clear.task", "other", "car_clear plays other, not car"),
    ("agents.car_left.bias.window.left", 40, "car_left.bias.window: exceeds the frame"),
    ("agents.car_left.bias.kind", "magnification", "bias.window: hides the agent's body"),
    ("agents.car_left.bias.kind", "none", "kind none takes no window"),
    ("agents.car_clear.bias.kind", "occlusion", "kind occlusion needs a window"),
    ("agents.car_left.bias.delay", 33, "delay: should be less than or equal to 32"),
    ("agents.car_left.vision.latent", 5, "need the same size of z, memory.hidden and"),
    ("agents.car_left.memory.death_weight", 1, "should be null if and only if the task's is"),
    ("agents.car_left.rule.endings", True, "endings needs a memory.death_weight"),
    ("agents.doom_clear.rule.steps", 9, "doom_clear.rule: this section is null in the task"),
    ("memory_replicas.new", REPLICA | {"source_agent": "doom_clear"}, "task: should be doom"),
    ("memory_replicas.car_left", REPLICA, "an agent has this name"),
    ("groups.car_pair.members", ["car_lft"], "no agent car_lft; did you mean car_left?"),
    ("groups.car_pair.members", ["car_left"] * 2, "names an agent twice"),
    ("groups.car_pair.members", [], "should have at least 1 item"),
]
POLICY_ERRORS = [
    ("policies.car_pair.group", "nobody", "there is no group nobody"),
    ("policies.car_pair.task", "other", "should be car, the task of group car_pair"),
    ("policies.car_pair.dream", {"hosting": "turns", "rollouts": 7}, "of hosts (2); use 8"),
    ("policies.car_pair.controller.aggregator", "max", "that a plugin registers, not 'max'"),
    ("policies.car_pair.controller.aggregator", "sum", "members that dream apart need vote"),
    ("policies.car_pair.dream.hosting", "alone", "dreams alone needs sum or mean"),
    ("policies.car_pair.dream.hosting", "together", "together needs tasks.car.coupling"),
    ("policies.car_pair.dream.horizon", 2000, "256,000; keep it within 250,000"),
    ("policies.car_pair.search.sigma", 1, "car_pair.search.sigma: unknown key"),
    ("policies.car_left.learner", "evolution", "has 9,922 weights, and evolution takes 4,096"),
    ("policies.doom_clear.controller.hidden", [2], "whitening: needs a linear controller"),
    ("policies.new", SAMPLED_TERMINATION, "a sampled termination has no gradient"),
    ("real_env_policies.new", REAL_ENV | {"source_policy": "car_clea"}, "did you mean car_clear?"),
    ("real_env_policies.new", REAL_ENV, "has 9,922 weights, and evolution takes 4,096"),
    ("real_env_policies.new", DOOM_REAL_ENV, "search.whitening: needs a dream"),
    ("real_env_policies.new", STOPPING | {"search": {"sigma": 1}}, "takes the search of"),
    ("real_env_policies.car_pair", STOPPING, "a policy has this name"),
]
REPORT_ERRORS = [
    ("tables.doom.row", "car_pair", "car_pair is scored on other episodes than doom"),
    ("tables.doom.row", "x*", "there is no policy x*; add it under policies"),
    ("delusions.new", CAR_SELECTION, "records positions, such as take_cover"),
    ("temperature_sweeps.new", CAR_SELECTION, "car_pair is not an entry of real_env_policies"),
    ("collectives.new", COLLECTIVE | {"together": {"a": "car_left"}}, "one group of two or more"),
    ("collectives.new", COLLECTIVE | {"alone": {"car_left": "car_left"}}, "car_right: missing"),
    ("collectives.new", COLLECTIVE | {"alone": ALONE | {"car_left": "car_*"}}, "only member is"),
    ("few_shots.car_pair", FEW_SHOT, "the group needs 3 members or more"),
]
TEAM_ERRORS = [
    ("teams.team_il.arena", "toxik", "there is no arena toxik; did you mean toxic?"),
    ("teams.team_il.network.method", "vian", "team_il.network.method: should be one of il, "),
    ("teams.team_il.a3c.workers", 3, "arenas (100) must be divisible by workers (3)"),
    ("teams.team_il.a3c.entropi", 0.1, "unknown key; did you mean entropy?"),
    ("teams.car_pair", TEAM, "a policy has this name"),
    ("teams.new", TEAM | {"network": {"method": "dial"}, "a3c": {"unroll": 1}}, "2 or more"),
    ("teams.new", TEAM | {"network": {"shared": False}, "a3c": {"epochs": 8}}, "only 2 of 5"),
    ("teams.team_armi.network.shared", False, "the team has at most 5 agents"),
    ("analyses.nobody", {}, "there is no team nobody"),
    ("team_figures.team_il", {"baseline": "team_armi"}, "the team has no messages to show"),
    ("comparisons.teams.IL", "team_*", "must differ in their seeds and in nothing else"),
]


@pytest.fixture
def load_edited(root, tmp_path):
    """Load the default params with `changes`, by dotted key, and a copy of `car` as `other`."""

    def load(changes):
        text = (root / "params.yaml").read_text()
        params = yaml.safe_load(text)
        params["tasks"]["other"] = yaml.safe_load(text)["tasks"]["car"]
        params["random_play"].append("other")
        for key, value in changes.items():
            *parents, last = key.split(".")
            section = params
            for parent in parents:
                section = section.setdefault(parent, {})
            if value is DELETED:
                del section[last]
            else:
                section[last] = value
        (tmp_path / "params.yaml").write_text(yaml.safe_dump(params, sort_keys=False))
        return load_project(tmp_path / "params.yaml")

    return load


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [*TASK_ERRORS, *AGENT_ERRORS, *POLICY_ERRORS, *REPORT_ERRORS, *TEAM_ERRORS],
)
def test_invalid_value_gives_one_error_line(load_edited, key, value, message):
    with pytest.raises(CodreamError) as error:
        load_edited({key: value})
    [line] = str(error.value).splitlines()
    assert "params.yaml: " in line
    assert message in line


def test_comparison_accepts_arena_with_arguments(load_edited):
    changes = {
        "arenas.simple": PETTINGZOO_ARENA | {"arguments": {}},
        "teams.simple_0": {"arena": "simple"},
        "teams.simple_1": {"arena": "simple", "seed": 1},
        "comparisons.teams.Simple": "simple_*",
    }
    assert load_edited(changes).teams["simple_1"].seed == 1
    with pytest.raises(CodreamError, match="must differ in their seeds and in nothing else"):
        load_edited(changes | {"teams.simple_1.network": {"method": "vain"}})


@pytest.mark.parametrize(
    ("policy", "after", "message"),
    [
        ("car_pair", "doom", "rounds.other.after: should be car, the task of policy car_pair"),
        ("doom_clear", "doom", "tasks.other.game: should equal that of doom"),
        ("other", "other", "rounds: other -> other is a cycle"),
    ],
)
def test_round_must_match_task_of_its_policy(load_edited, policy, after, message):
    changes = {
        "random_play": ["car", "doom"],
        "rounds.other": {"policy": policy, "after": after},
        "agents.other": {"task": "other"},
        "groups.other": {"task": "other", "members": ["other"]},
        "policies.other": POLICY | {"group": "other"},
    }
    with pytest.raises(CodreamError, match=message):
        load_edited(changes)


@pytest.mark.parametrize("name", ["a b", "a;b", "a/b", "$(a)", "-a", "Car", "a\n", "é"])
def test_name_unsafe_in_path_or_command_is_rejected(load_edited, name):
    with pytest.raises(CodreamError, match="cannot be a name"):
        load_edited({f"groups.{name}": {"task": "car", "members": ["car_left"]}})


def test_override_changes_one_value_of_one_agent(load_edited):
    project = load_edited({"agents.car_left.memory.steps": 7})
    task_config = project.tasks["car"].memory
    assert project.resolve_agent("car_left").memory == task_config.replace(steps=7)
    assert project.resolve_agent("car_right").memory == task_config


@pytest.mark.parametrize(
    "key",
    ["tasks.car.memory.steps", "tasks.car.evolution.generations", "arenas.toxic.episode_steps"],
)
def test_count_above_limit_is_rejected(load_edited, key):
    with pytest.raises(CodreamError, match=f"{key}: should be less than or equal to 1000000000,"):
        load_edited({key: 10**19})


@pytest.mark.parametrize(
    ("section", "values"),
    [
        ("memory", {"batch": 512, "window": 1000, "hidden": 2048}),
        ("rule", {"network": "rnn", "batch": 16384, "window": 32, "width": 2048}),
        ("vision", {"network": "world_models", "batch": 1024, "widths": [2048] * 4}),
    ],
)
def test_training_step_larger_than_memory_is_rejected(load_edited, monkeypatch, section, values):
    monkeypatch.setattr(memory_validation, "get_memory_limit", lambda: 8 * 10**9)
    key = f"agents.car_clear.{section}"
    assert "car_clear" in load_edited({}).agents
    with pytest.raises(CodreamError, match=f"{key}: a training step needs at least .* GB"):
        load_edited({key: values})


@pytest.mark.parametrize("value", [{0: 1, "a": 2}, datetime.date(2020, 1, 2)])
def test_argument_that_dvc_cannot_track_is_rejected(load_edited, value):
    with pytest.raises(CodreamError, match=r"arenas\.simple\.arguments: DVC cannot track"):
        load_edited({"arenas.simple": PETTINGZOO_ARENA | {"arguments": {"render_mode": value}}})
