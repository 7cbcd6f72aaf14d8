"""The names of entries in `params.yaml`, and references to them."""

import re
from collections.abc import Collection, Iterable, Iterator
from difflib import get_close_matches
from fnmatch import fnmatchcase
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator


def _validate_name(name: str) -> str:
    # Names become paths, shell words and dotted keys, also on case-insensitive file systems.
    if not re.fullmatch(r"[a-z][a-z0-9_-]{0,63}", name):
        raise ValueError(
            f"{name!r} cannot be a name; use up to 64 of a-z, 0-9, _ and -, starting with a letter"
        )
    return name


def _reject_null(values: object) -> object:
    if values is None:
        raise ValueError("is blank; remove the key, or write {} to keep the shared settings")
    return values


Name = Annotated[str, AfterValidator(_validate_name)]
Overrides = Annotated[dict[str, Any], BeforeValidator(_reject_null)]


def match_names(pattern: str, names: Iterable[str]) -> list[str]:
    """Return the `names` that match a glob `pattern`, such as `armi_*`."""
    return [name for name in names if fnmatchcase(name, pattern)]


def find_unknown_name(key: str, name: str, noun: str, known: Collection[str]) -> Iterator[str]:
    """Yield a problem if the `name` under `key` is not one of the `known` names of a `noun`."""
    if name not in known:
        closest = get_close_matches(name, known, n=1)
        section = "policies" if noun == "policy" else f"{noun}s"
        hint = f"did you mean {closest[0]}?" if closest else f"add it under {section}"
        yield f"{key}: there is no {noun} {name}; {hint}"


def find_unmatched_pattern(
    key: str, pattern: str, noun: str, known: Collection[str]
) -> Iterator[str]:
    """Yield a problem if the `pattern` under `key` matches none of the `known` names."""
    if not match_names(pattern, known):
        yield from find_unknown_name(key, pattern, noun, known)
