"""Validation of the values that a user's environment returns.

Each function takes a `description` of its value, such as `the reward of Maze-v0 at step 3`, which
starts its error message.
"""

import reprlib
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from codream.common.errors import CodreamError, format_single_line

FLOAT32_MAX = float(np.finfo(np.float32).max)


class InvalidEnvError(CodreamError, ValueError):
    """An environment cannot be made, or returned an invalid value.

    As a ValueError, it is reported with its key when it is raised while params are validated.
    """


def to_numeric_array(value: Any, description: str) -> np.ndarray:
    """Return `value` as an array of booleans, integers or floats."""
    with suppress(ValueError):  # raised for ragged sequences
        if (array := np.asarray(value)).dtype.kind in "biuf":
            return array
    raise _make_error(description, value, "an array of numbers")


def to_reward(value: Any, description: str) -> float:
    """Return a scalar, or an array of one element, as a float that is finite in float32."""
    array = to_numeric_array(value, description)
    if array.size != 1 or not abs(reward := float(array.item())) <= FLOAT32_MAX:
        raise _make_error(description, value, "one finite number")
    return reward


def to_flag(value: Any, description: str) -> bool:
    """Return a scalar, or an array of one element, as a bool."""
    array = to_numeric_array(value, description)
    if array.size != 1 or array.item() not in (0, 1):
        raise _make_error(description, value, "True or False")
    return bool(array.item())


def to_vector(value: Any, description: str) -> np.ndarray:
    """Return `value` as an array whose entries are finite in float32."""
    array = to_numeric_array(value, description)
    if array.dtype.kind == "f" and not float(np.abs(array).max(initial=0)) <= FLOAT32_MAX:
        invalid = array[~(np.abs(array.astype(float)) <= FLOAT32_MAX)]
        raise InvalidEnvError(f"{description} holds {invalid[0]}; expected finite numbers")
    return array


def to_uint8_frames(value: Any, description: str) -> np.ndarray:
    """Return RGB data as uint8. Floats must lie in [0, 1], and integers in [0, 255]."""
    array = to_numeric_array(value, description)
    if array.dtype == np.uint8:
        return array
    scale = 255 if array.dtype.kind in "bf" else 1
    if (invalid := array[~((array >= 0) & (array <= 255 // scale))]).size:
        raise InvalidEnvError(
            f"{description} holds {invalid[0]}; expected floats in [0, 1] or integers in [0, 255]"
        )
    return np.asarray(np.rint(array * float(scale)), np.uint8)


def validate_no_nan(value: Any, description: str) -> None:
    """Raise if an observation of any space, nested ones included, holds NaN."""
    if isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            validate_no_nan(item, description)
    elif (array := np.asarray(value)).dtype.kind == "f" and np.isnan(array).any():
        raise InvalidEnvError(f"{description} holds nan; expected numbers")


def _make_error(description: str, value: Any, expected: str) -> InvalidEnvError:
    text = format_single_line(reprlib.repr(value))
    return InvalidEnvError(f"{description} is {text}; expected {expected}")
