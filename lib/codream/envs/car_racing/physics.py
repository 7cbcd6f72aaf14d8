"""gymnasium's car dynamics, run on Python floats instead of numpy scalars, bit for bit."""

import math
from collections.abc import Callable
from types import FunctionType, SimpleNamespace
from typing import Any

from gymnasium.envs.box2d.car_dynamics import Car

_SCALAR_FUNCTIONS = SimpleNamespace(
    clip=lambda x, low, high: min(max(float(x), low), high),
    sign=lambda x: (x > 0) - (x < 0),
    sqrt=math.sqrt,
    square=lambda x: x * x,
)


def _replace_numpy(method: Callable[..., Any]) -> FunctionType:
    """Return `method` with its global `np` rebound, because numpy is slow on scalars."""
    return FunctionType(method.__code__, method.__globals__ | {"np": _SCALAR_FUNCTIONS})


class FastCar(Car):
    """A `Car` without numpy calls. It adds no state, so it can be the `__class__` of any `Car`."""

    gas = _replace_numpy(Car.gas)
    step = _replace_numpy(Car.step)

    def steer(self, s: float) -> None:
        """Call `Car.steer` with `s` as a Python float."""
        super().steer(float(s))

    def brake(self, b: float) -> None:
        """Call `Car.brake` with `b` as a Python float."""
        super().brake(float(b))
