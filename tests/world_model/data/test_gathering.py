import shutil

from codream.storage.headers import read_manifest
from codream.world_model.data.gathering import gather_members


def test_member_order_does_not_depend_on_replica_name(car_agents, car_task, tmp_path):
    replica = shutil.copytree(car_agents["left"], tmp_path / "replica")
    shutil.copyfile(car_agents["right"] / "memory.safetensors", replica / "memory.safetensors")
    replica_indices = set()
    for name in ("a", "z"):
        gather_members({"m": car_agents["left"], name: replica}, car_task.gather, tmp_path / name)
        members = read_manifest(tmp_path / name, "group")["members"]
        replica_indices.add([member["name"] for member in members].index(name))
    assert len(replica_indices) == 1
