import pytest
from dvc.utils.serialize import load_yaml, modify_yaml

from codream.config.loading import read_params
from codream.config.profile import list_profiles, write_params
from codream.config.validation import load_project


@pytest.fixture
def expand_profile(root, tmp_path):
    """Write the params of a profile, and return their path."""

    def expand(profile):
        write_params(root / "params.yaml", profile, tmp_path / "params.yaml")
        return tmp_path / "params.yaml"

    return expand


@pytest.mark.parametrize("profile", list_profiles())
def test_profile_expands_to_valid_params(expand_profile, profile):
    project = load_project(expand_profile(profile))
    assert project.policies or project.teams


def test_cartpole_params_have_at_most_25_lines(expand_profile):
    assert len(expand_profile("cartpole").read_text().splitlines()) <= 25


def test_team_study_methods_share_seeds_and_training_config(expand_profile):
    project = load_project(expand_profile("team-study"))
    for arena in ("clean", "toxic", "split"):
        expected = project.resolve_team(f"armi_{arena}_0")
        for method in ("il", "dial", "vain", "commnet", "armi"):
            seeds = [project.teams[f"{method}_{arena}_{index}"].seed for index in range(3)]
            assert seeds == [0, 1, 2]
            env_config, network, a3c = project.resolve_team(f"{method}_{arena}_2")
            assert network.method == method
            assert (env_config, network.replace(method="armi"), a3c) == expected


@pytest.mark.parametrize("profile", list_profiles())
def test_params_survive_rewrite_by_dvc_experiment(expand_profile, profile):
    path = expand_profile(profile)
    expected = read_params(path)
    with modify_yaml(path):
        pass
    assert load_yaml(path) == expected
