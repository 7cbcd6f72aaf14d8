import pytest

from codream.common.errors import CodreamError
from codream.storage.files import atomic_write


def test_atomic_write_keeps_old_file_on_error(tmp_path):
    path = tmp_path / "result"
    path.write_text("old")

    def write_and_interrupt():
        with atomic_write(path) as temp_path:
            temp_path.write_text("ne")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_and_interrupt()
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"result": "old"}


def test_atomic_write_discards_partial_output_of_killed_run(tmp_path):
    (tmp_path / "shards.partial").mkdir()
    (tmp_path / "shards.partial" / "stale").touch()
    with atomic_write(tmp_path / "shards") as temp_path:
        temp_path.mkdir()
        (temp_path / "new").touch()
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["new", "shards"]


def test_atomic_write_rejects_existing_directory_on_entry(tmp_path):
    with pytest.raises(CodreamError, match="already exists"), atomic_write(tmp_path):
        pytest.fail("the block was entered")
