"""A recording is imported unchanged, or rejected with an error that names the cause."""

import h5py
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from codream.common.errors import CodreamError
from codream.envs.take_cover.config import OBSERVATION_SHAPE, TakeCoverConfig
from codream.storage.episodes import STEP_COLUMNS

COLUMN_NAMES = ["frames", *STEP_COLUMNS]


@pytest.fixture
def recorded(doom_rollouts):
    return doom_rollouts.read_shards(range(len(doom_rollouts.row_counts)), COLUMN_NAMES)


@pytest.fixture
def write_and_import(tmp_path, write_recording, import_columns):
    return lambda columns: import_columns(write_recording(tmp_path / "recording.h5", columns))


def test_import_normalizes_dtypes_and_shapes(recorded, write_and_import, assert_columns_equal):
    converted = {name: recorded[name].astype(int) for name in ("first", "terminated")}
    converted["actions"] = recorded["actions"][:, 0].astype(int)
    converted["rewards"] = recorded["rewards"][:, None]
    assert_columns_equal(write_and_import(recorded | converted), recorded)


@pytest.mark.parametrize(
    "convert",
    [
        lambda x: x / 255,
        lambda x: x[..., 0],
        lambda x: x.transpose(0, 3, 1, 2).astype(int),
        lambda x: np.stack([~x, x], axis=1),
    ],
)
def test_import_converts_frames_to_uint8_rgb(
    make_columns, write_and_import, assert_columns_equal, convert
):
    frames = np.random.default_rng(0).integers(256, size=(7, 64, 64, 1), dtype=np.uint8)
    columns = make_columns([3, 4]) | {"frames": frames.repeat(3, axis=3)}
    imported = write_and_import(columns | {"frames": convert(columns["frames"])})
    assert_columns_equal(imported, columns)


def test_import_preprocesses_raw_observations(make_columns, write_and_import, assert_columns_equal):
    columns = make_columns([3, 70])  # the second episode is preprocessed in two batches
    shape = 73, *OBSERVATION_SHAPE
    observations = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    imported = write_and_import(columns | {"frames": None, "observations": observations})
    frames = np.concatenate([TakeCoverConfig().preprocess(x[None]) for x in observations])
    assert_columns_equal(imported, columns | {"frames": frames})


def test_import_rejects_observations_of_wrong_shape(make_columns, write_and_import, tmp_path):
    observations = np.ones((7, 96, 96, 3), np.uint8)
    with pytest.raises(CodreamError, match=r"recording.h5: observations: .*\(96, 96, 3\)"):
        write_and_import(make_columns([3, 4]) | {"frames": None, "observations": observations})
    assert not (tmp_path / "rollouts").exists()


@pytest.mark.parametrize(
    ("name", "corrupt", "message"),
    [
        ("rewards", lambda x: None, "has no column rewards"),
        ("rewards", lambda x: x[1:], "rewards should have shape"),
        ("rewards", lambda x: x + np.nan, "rewards holds NaN"),
        ("rewards", lambda x: np.roll(x, -1, 0), "rewards is not zero in a row that starts an"),
        ("frames", lambda x: x[:, :32], r"should be images such as \(rows, 64, 64, 3\)"),
        ("frames", lambda x: x + 2.0, r"frames holds .*; expected values in \[0, 1\]"),
        ("actions", lambda x: x * 2, r"actions should be in \[-1, 1\]"),
        ("actions", lambda x: np.roll(x, -1, 0), "actions is not zero in a row that starts an"),
        ("first", lambda x: np.roll(x, 1), "first row should start an episode"),
        ("terminated", lambda x: np.roll(x, -1), "the row after an end flag"),
    ],
)
def test_import_rejects_invalid_column_and_writes_no_output(
    make_columns, write_and_import, tmp_path, name, corrupt, message
):
    columns = make_columns([3, 4])
    with pytest.raises(CodreamError, match=f"recording.h5: .*{message}"):
        write_and_import(columns | {name: corrupt(columns[name])})
    assert not (tmp_path / "rollouts").exists()


@pytest.mark.parametrize(
    ("storage", "message"),
    [("virtual", "virtual dataset"), ("link", "is a link"), ("unwritten", "never written")],
)
def test_import_rejects_frames_not_stored_in_file(
    tmp_path, make_columns, write_recording, import_columns, storage, message
):
    path = write_recording(tmp_path / "a.h5", make_columns([3, 4]) | {"frames": None})
    shape = 7, 64, 64, 3
    with h5py.File(path, "r+") as file:
        if storage == "virtual":
            layout = h5py.VirtualLayout(shape, np.uint8)
            layout[:] = h5py.VirtualSource("missing.h5", "frames", shape)
            file.create_virtual_dataset("frames", layout)
        elif storage == "link":
            file["frames"] = h5py.ExternalLink("missing.h5", "frames")
        else:
            file.create_dataset("frames", shape, np.uint8, chunks=(1, *shape[1:]))[:2] = 9
    with pytest.raises(CodreamError, match=f"frames .*{message}"):
        import_columns(path)


@given(st.lists(st.integers(1, 4), min_size=1, max_size=5))
def test_import_drops_episodes_of_one_row(
    tmp_path_factory, make_columns, write_recording, import_columns, assert_columns_equal, lengths
):
    columns = make_columns(lengths)
    path = write_recording(tmp_path_factory.mktemp("lengths") / "a.h5", columns)
    if sum(length > 1 for length in lengths) < 2:
        with pytest.raises(CodreamError, match="needs 2 episodes"):
            import_columns(path)
        return
    is_kept = np.repeat(np.greater(lengths, 1), lengths)
    expected = {name: values[is_kept] for name, values in columns.items()}
    assert_columns_equal(import_columns(path), expected)


VALUE_EDITS = {
    "float64": lambda values: values.astype(np.float64),
    "int8": lambda values: values.astype(np.int8),
    "big-endian": lambda values: values.astype(">f4"),
    "extra axis": lambda values: values[..., None],
    "missing row": lambda values: values[1:],
    "no rows": lambda values: values[:0],
    "scalar": lambda values: 1,
    "null": lambda values: h5py.Empty("f"),
    "text": lambda values: values.astype("S5"),
    "nan": lambda values: values * np.nan,
}
EDITS = ["too many rows", "too wide", "group", "deleted", *VALUE_EDITS]


def edit_column(file, name, edit):
    values = file[name][()]
    del file[name]
    if edit == "too many rows":
        file.create_dataset(name, (10**12, *values.shape[1:]), values.dtype, chunks=True)
    elif edit == "too wide":
        file.create_dataset(name, (len(values), 10**10), values.dtype, chunks=True)
    elif edit == "group":
        file.create_group(name)
    elif edit != "deleted":
        file[name] = VALUE_EDITS[edit](values)


@settings(max_examples=100)
@given(
    st.dictionaries(st.sampled_from(COLUMN_NAMES), st.sampled_from(EDITS), max_size=2),
    st.none() | st.floats(0, 1, exclude_max=True),
)
def test_edited_recording_imports_unchanged_or_raises_single_line_error(
    tmp_path_factory,
    make_columns,
    write_recording,
    import_columns,
    assert_columns_equal,
    limit_memory,
    edits,
    kept_fraction,
):
    columns = make_columns([3, 2, 4])
    path = write_recording(tmp_path_factory.mktemp("edited") / "a.h5", columns)
    with h5py.File(path, "r+") as file:
        for name, edit in edits.items():
            edit_column(file, name, edit)
    if kept_fraction is not None:
        path.write_bytes(path.read_bytes()[: int(kept_fraction * path.stat().st_size)])
    try:
        with limit_memory():
            imported = import_columns(path)
    except CodreamError as error:
        message_lines = str(error).splitlines()
    else:
        assert_columns_equal(imported, columns)
        return
    assert len(message_lines) == 1
    assert not path.with_name("rollouts").exists()
