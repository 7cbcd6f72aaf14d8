"""Rounding and formatting that keep the significant digits of a score at any scale."""

import math

from codream.storage.results import RETURN_DIGITS

VALUE_DIGITS = 4
MARGIN_DIGITS = 2
_MAX_FIXED_DECIMALS = 8


def count_decimals(value: float, digits: int) -> int:
    """Return the number of decimals that shows at least `digits` significant digits of `value`."""
    return max(0, digits - 1 - _get_exponent(value)) if value else 0


def count_margin_decimals(value: float, margin: float | None) -> int | None:
    """Return the number of decimals that resolves `margin`, the margin of error of `value`.

    The result is None if there is no margin, or if it is within the rounding error of `value`.
    """
    if not margin or margin < abs(value) * 10**-RETURN_DIGITS:
        return None
    return count_decimals(margin, MARGIN_DIGITS)


def round_score(value: float, margin: float | None = None) -> float:
    """Round `value` to `VALUE_DIGITS` significant digits, or to more if `margin` resolves them."""
    decimals = count_margin_decimals(value, margin) or 0
    return round(value, max(decimals, count_decimals(value, VALUE_DIGITS)))


def format_score(value: float, margin: float | None = None, sign: str = "") -> str:
    """Format `value` without an interval, at the precision of a mean that has this `margin`.

    `sign` is the sign option of a format specification: empty, or `+`.
    """
    if (decimals := count_margin_decimals(value, margin)) is None:
        return f"{round_score(value):{sign}z.{RETURN_DIGITS}g}"
    return format_decimals(value, max(decimals, count_decimals(value, VALUE_DIGITS - 1)), sign)


def format_decimals(value: float, decimals: int, sign: str = "") -> str:
    """Format `value` to `decimals` decimals, in scientific notation if there are too many."""
    if decimals > _MAX_FIXED_DECIMALS and value:
        return f"{value:{sign}.{max(0, decimals + _get_exponent(value))}e}"
    return f"{value:{sign}z.{decimals}f}"


def _get_exponent(value: float) -> int:
    return math.floor(math.log10(abs(value)))
