"""Validate params and write every stage's spec. Given a spec's path, print that spec instead."""

import sys
from pathlib import Path

from codream.common.errors import exit_on_error
from codream.pipeline.check import compute_specs, update_specs

if __name__ == "__main__":
    with exit_on_error():
        if sys.argv[1:]:
            # NUL separates the spec from anything that a plugin prints.
            print("\0" + compute_specs().get(Path(sys.argv[1]), ""), end="")
        else:
            update_specs()
