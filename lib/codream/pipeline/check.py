"""The `check` stage. Unless one of its inputs has changed, it imports neither torch nor DVC."""

from pathlib import Path

from codream.config.loading import add_import_directory
from codream.pipeline.paths import CHECKPOINTS, LOCK_PATH, SPECS
from codream.pipeline.spec_inputs import are_specs_current, hash_spec_inputs, record_spec_inputs
from codream.storage.files import write_text


def update_specs() -> None:
    """Validate params, write each stage's spec, and delete the outputs of removed entries."""
    add_import_directory(Path())
    if are_specs_current():
        return
    project_hash = hash_spec_inputs(())

    from codream.config.validation import load_project
    from codream.pipeline.specs import SpecBuilder

    builder = SpecBuilder(load_project())
    specs = builder.format_all_specs()
    for path in set(SPECS.glob("*/*.json")) - set(specs):
        path.unlink()
    for path, text in specs.items():
        if not path.exists() or path.read_bytes() != text.encode():
            write_text(path, text)
    user_modules = builder.list_user_modules()
    inputs_hash = hash_spec_inputs(user_modules)
    is_unedited = project_hash == hash_spec_inputs(()) and builder.are_user_modules_unedited()
    if LOCK_PATH.exists() or CHECKPOINTS.exists():  # a new workspace has no orphans
        from codream.pipeline.orphans import remove_orphans  # it imports DVC

        remove_orphans()
    if is_unedited:
        record_spec_inputs(user_modules, inputs_hash)


def compute_specs() -> dict[Path, str]:
    """Return the text that each spec should have now, and write nothing."""
    from codream.config.validation import load_project
    from codream.pipeline.specs import SpecBuilder

    return SpecBuilder(load_project()).format_all_specs()
