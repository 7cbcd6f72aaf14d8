import shutil

import pytest

from codream.common.errors import CodreamError


@pytest.fixture
def source(tmp_path, write_recording, make_columns):
    return write_recording(tmp_path / "source/a.h5", make_columns([3, 4])).parent


def test_import_skips_hidden_files_duplicates_and_links(
    source, write_recording, make_columns, import_columns, assert_columns_equal
):
    write_recording(source / ".ipynb_checkpoints/a-checkpoint.h5", make_columns([3]))
    shutil.copyfile(source / "a.h5", source / "a (1).h5")
    (source / "latest.h5").symlink_to("a.h5")
    (source / "README.txt").write_text("not a recording")
    assert_columns_equal(import_columns(source), make_columns([3, 4]))


@pytest.mark.parametrize("name", ["b.hdf", "b.HDF5", "more/b.h5"])
def test_import_reads_every_hdf5_file(source, write_recording, make_columns, import_columns, name):
    write_recording(source / name, make_columns([5], seed=1))
    assert len(import_columns(source)["first"]) == 3 + 4 + 5


def test_import_rejects_symlinked_directory(source, write_recording, make_columns, import_columns):
    target = write_recording(source.with_name("target") / "b.h5", make_columns([5], seed=1)).parent
    (source / "more").symlink_to(target)
    with pytest.raises(CodreamError, match="more is a symbolic link to a directory"):
        import_columns(source)


def test_import_rejects_hdf5_file_with_unknown_suffix(
    source, write_recording, make_columns, import_columns
):
    write_recording(source / "a.h5.bak", make_columns([3]))
    with pytest.raises(CodreamError, match=r"a\.h5\.bak is an HDF5 file"):
        import_columns(source)
