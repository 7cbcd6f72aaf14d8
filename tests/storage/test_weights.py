import pytest
import torch
from safetensors.torch import load_file, save_file

from codream.common.errors import CodreamError
from codream.storage.weights import load_tensors, save_tensors


def test_save_tensors_writes_plain_safetensors(tmp_path):
    path, tensors = tmp_path / "weights", {"weight": torch.randn(3, 4).T}
    save_tensors(path, "rule", tensors, {"sizes": [1, 2]})
    torch.testing.assert_close(load_file(path), tensors)
    assert load_tensors(path, "rule")[1] == {"sizes": [1, 2]}


@pytest.mark.parametrize(
    "damage_file",
    [
        lambda path: path.write_bytes(path.read_bytes()[:-4]),
        lambda path: path.write_bytes(b""),
        lambda path: save_file({"weight": torch.zeros(1)}, path),
        lambda path: torch.save({"weight": torch.zeros(1)}, path),
    ],
    ids=["truncated", "empty", "no header", "pickle"],
)
def test_invalid_weights_error_names_file(tmp_path, damage_file):
    save_tensors(path := tmp_path / "weights", "rule", {"weight": torch.zeros(9)}, {})
    damage_file(path)
    with pytest.raises(CodreamError, match="weights is damaged"):
        load_tensors(path, "rule")
