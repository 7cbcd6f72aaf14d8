"""The base class of every config, shared field types, and one-line validation errors."""

import reprlib
from collections.abc import Mapping
from difflib import get_close_matches
from functools import cache, partial
from typing import Annotated, Any, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationError,
    model_validator,
)
from pydantic_core import ErrorDetails, PydanticCustomError
from typing_extensions import TypeForm

from codream.common import registry
from codream.common.errors import CodreamError, format_single_line

T = TypeVar("T")

MAX_COUNT = 10**9


def _reject_bool(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError(f"should be a number, not {str(value).lower()}")
    return value


Integer = Annotated[int, BeforeValidator(_reject_bool)]
Number = Annotated[float, BeforeValidator(_reject_bool)]
Count = Annotated[Integer, Field(ge=1, le=MAX_COUNT)]
Positive = Annotated[Number, Field(gt=0)]
NonNegative = Annotated[Number, Field(ge=0)]
Fraction = Annotated[Number, Field(ge=0, le=1)]
Seed = Annotated[Integer, Field(ge=0, lt=2**32)]
Width = Annotated[Integer, Field(ge=1, le=2048)]


def require_registered(kind: registry.Kind) -> AfterValidator:
    """Return a validator for a field that holds the name of a registered component of `kind`."""
    return AfterValidator(partial(registry.validate_name, kind))


class BaseConfig(BaseModel):
    """An immutable, validated config that rejects unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @classmethod
    def list_keys(cls) -> list[str]:
        """Return the keys that this config accepts."""
        return list(cls.model_fields)

    @model_validator(mode="before")
    @classmethod
    def _reject_unknown_keys(cls, values: Any) -> Any:
        """Report a misspelt key as one error, with the closest known key."""
        if not isinstance(values, Mapping):
            return values
        known_keys = cls.list_keys()
        errors: list[Any] = []
        for key in (key for key in values if key not in known_keys):
            closest = get_close_matches(str(key), known_keys, n=1)
            hint = (
                f"did you mean {closest[0]}?" if closest else f"use one of {', '.join(known_keys)}"
            )
            error = PydanticCustomError("unknown_key", "unknown key; {hint}", {"hint": hint})
            errors.append({"type": error, "loc": (str(key),), "input": None})
        if errors:
            raise ValidationError.from_exception_data(cls.__name__, errors)
        return values

    def replace(self, **changes: Any) -> Self:
        """Return a validated copy with `changes` applied."""
        return self.model_validate(dict(self) | changes)


def parse_config(config_type: TypeForm[T], values: object, source: object, key: str = "") -> T:
    """Validate `values`, found under `key` in `source`. An error has a line for each bad key."""
    try:
        config: T = _get_adapter(config_type).validate_python(values)
    except ValidationError as error:
        lines = [f"{source}: {_describe_error(details, key)}" for details in error.errors()]
        raise CodreamError("\n".join(lines)) from None
    return config


def parse_header(header_type: TypeForm[T], values: object, path: object, key: str = "") -> T:
    """Validate `values` from the header of the file at `path`. An error is a single line."""
    try:
        header: T = _get_adapter(header_type).validate_python(values)
    except ValidationError as error:
        problem = format_single_line(_describe_error(error.errors()[0], key))
        raise CodreamError(f"{path} has an invalid header: {problem}") from None
    return header


_get_adapter: Any = cache(TypeAdapter)


def _describe_error(details: ErrorDetails, key: str) -> str:
    location = ".".join(str(part) for part in (key, *details["loc"]) if part not in ("", "[key]"))
    value = reprlib.repr(details["input"])
    match details["type"]:
        case "missing":
            message = "missing; add this key"
        case "unknown_key" | "value_error":
            message = details["msg"].removeprefix("Value error, ")
        case "model_type" | "dict_type":
            message = f"should be a mapping of keys to values, not {value}"
        case "too_short" | "too_long":
            message = details["msg"].replace(" after validation", "").replace("Tuple ", "")
        case _:
            message = f"{details['msg'].removeprefix('Input ')}, not {value}"
    return f"{location}: {message}" if location else message
