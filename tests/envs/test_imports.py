import subprocess
import sys

SCRIPT = """
import sys
from codream.common import registry

for kind in ("environment", "team_environment"):
    classes = [registry.get_component(kind, name) for name in registry.list_names(kind)]
    for config_class in classes if kind == "environment" else ():
        registry.resolve_class(config_class.exploration_class)
print(*sys.modules)
"""


def test_configs_and_explorations_import_no_simulator():
    output = subprocess.check_output([sys.executable, "-c", SCRIPT], text=True)
    modules = set(output.split())
    assert "codream.envs.take_cover.exploration" in modules
    assert not modules & {"Box2D", "codream.storage", "numba", "pettingzoo", "pygame", "vizdoom"}
    assert not [
        module
        for module in modules
        if module.startswith("codream.") and module.endswith((".simulator", ".vec_env"))
    ]
