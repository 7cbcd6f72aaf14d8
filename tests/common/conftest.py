import importlib
import sys

import pytest


@pytest.fixture
def write_module(tmp_path, monkeypatch):
    """Write the source of a module, given its dotted name, to a directory on `sys.path`."""
    monkeypatch.syspath_prepend(tmp_path)
    names = set()

    def write(name, text):
        path = tmp_path / f"{name.replace('.', '/')}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
        importlib.invalidate_caches()
        names.add(name)
        return path

    yield write
    for name in names:
        sys.modules.pop(name, None)
