import pytest

from codream.common.errors import CodreamError
from codream.storage.checkpoints import NO_CHECKPOINT, Checkpoint


@pytest.fixture
def checkpoint_directory(tmp_path, monkeypatch):
    """The directory of an interrupted computation that has saved a state and a file."""
    monkeypatch.setenv("CODREAM_CHECKPOINT_SECONDS", "0")
    checkpoint = Checkpoint(tmp_path / "checkpoint", lambda: "key")

    def save_and_interrupt():
        with checkpoint.write_directory(tmp_path / "output") as temp_directory:
            (temp_directory / "saved_file").touch()
            checkpoint.restore([]).append("saved state")
            checkpoint.save_if_due()
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        save_and_interrupt()
    assert not (tmp_path / "output").exists()
    return tmp_path / "checkpoint"


def resume_computation(directory, key, output_name="output"):
    """Return the state and the file names that a computation with this `key` finds."""
    checkpoint, output_directory = (
        Checkpoint(directory, lambda: key),
        directory.parent / output_name,
    )
    with checkpoint.write_directory(output_directory):
        state = checkpoint.restore([])
    return state, [path.name for path in output_directory.iterdir()]


def test_same_key_restores_state_and_files(checkpoint_directory):
    assert resume_computation(checkpoint_directory, "key") == (["saved state"], ["saved_file"])


def test_other_key_restores_nothing(checkpoint_directory):
    assert resume_computation(checkpoint_directory, "other") == ([], [])


def test_state_is_deleted_when_its_files_move(checkpoint_directory):
    resume_computation(checkpoint_directory, "key")
    assert resume_computation(checkpoint_directory, "key", "second_output") == ([], [])


def test_state_is_not_restored_with_files_of_other_key(checkpoint_directory, tmp_path):
    other_checkpoint = Checkpoint(checkpoint_directory, lambda: "other")

    def write_and_interrupt():
        with other_checkpoint.write_directory(tmp_path / "output") as temp_directory:
            (temp_directory / "other_file").touch()
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_and_interrupt()
    assert resume_computation(checkpoint_directory, "key") == ([], [])


@pytest.mark.parametrize("length", [0, 4, 40, -1])
def test_truncated_state_is_ignored(checkpoint_directory, length):
    path = checkpoint_directory / "state"
    path.write_bytes(path.read_bytes()[:length])
    assert resume_computation(checkpoint_directory, "key") == ([], [])


def test_short_computation_writes_nothing_and_computes_no_key(tmp_path):
    checkpoint = Checkpoint(tmp_path / "checkpoint", lambda: pytest.fail("compute_key was called"))
    assert checkpoint.run_jobs(abs, [-1], "test") == [1]
    assert not any(tmp_path.iterdir())


def test_run_jobs_postprocesses_results_in_job_order(monkeypatch):
    monkeypatch.setenv("CODREAM_WORKERS", "1")
    assert NO_CHECKPOINT.run_jobs(abs, range(-3, 0), "test", postprocess=str) == ["3", "2", "1"]


def test_invalid_interval_is_rejected(tmp_path, monkeypatch):
    monkeypatch.setenv("CODREAM_CHECKPOINT_SECONDS", "soon")
    with pytest.raises(CodreamError, match="CODREAM_CHECKPOINT_SECONDS: should be a valid number"):
        Checkpoint(tmp_path)
