"""Parameters are declared once, as annotations. Forms, flags, TOML keys and the manual come from them."""

import dataclasses
from collections.abc import Mapping
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, ClassVar, Literal, Self, Union, get_args, get_origin, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError
from pydantic.fields import FieldInfo

from .errors import InputError


def about(text: str, title: str | None = None, **limits: Any) -> Any:
    """Help and limits (`ge`, `gt`, `le`, `lt`) for an `Annotated` parameter."""
    return Field(description=text, title=title, **limits)


Seed = Annotated[int, about("The seed of the method's random choices; by default the analysis's.", "Seed", ge=0)]


@dataclasses.dataclass(frozen=True)
class Parameter:
    name: str
    title: str
    help: str
    kind: type
    default: Any
    optional: bool
    many: bool
    choices: tuple[str, ...]
    low: float | None
    high: float | None


def _describe(name: str, field: FieldInfo) -> Parameter:
    kind: Any = field.annotation
    optional = get_origin(kind) in (Union, UnionType)
    if optional:
        kind = next(option for option in get_args(kind) if option is not NoneType)
    many = get_origin(kind) is tuple
    if many:
        kind = get_args(kind)[0]
    if get_origin(kind) is Annotated:
        kind = get_args(kind)[0]
    choices = get_args(kind) if get_origin(kind) is Literal else ()

    def limit(*names: str) -> float | None:
        return next((getattr(rule, key) for rule in field.metadata for key in names if hasattr(rule, key)), None)

    return Parameter(
        name=name,
        title=field.title or name.replace("_", " ").capitalize(),
        help=field.description or "",
        kind=str if choices else get_origin(kind) or kind,
        default=field.default,
        optional=optional,
        many=many,
        choices=choices,
        low=limit("ge", "gt"),
        high=limit("le", "lt"),
    )


@cache
def _fields(owner: Any) -> dict[str, FieldInfo]:
    if issubclass(owner, BaseModel):
        return owner.model_fields
    hints = get_type_hints(owner, include_extras=True)
    return {f.name: FieldInfo.from_annotated_attribute(hints[f.name], f.default) for f in dataclasses.fields(owner)}


def parameters_of(owner: type) -> dict[str, Parameter]:
    """The parameters of a method or of a group of settings, by name."""
    return {name: _describe(name, field) for name, field in _fields(owner).items() if field.description}


def explain(error: ValidationError, prefix: str = "") -> InputError:
    first = error.errors()[0]
    where = ".".join(str(part) for part in (prefix, *first["loc"]) if part != "")
    cause = "there is no such setting" if first["type"] == "extra_forbidden" else first["msg"]
    return InputError(f"{where} = {first['input']!r}: {cause}.")


class Settings(BaseModel):
    """A group of settings: frozen, and strict about names, so that a typing slip is never ignored."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)

    @classmethod
    def checked(cls, values: Mapping[str, Any]) -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise explain(error) from None

    def replace(self, **changes: Any) -> Self:
        return self.checked({**dict(self), **changes})


@cache
def _checker(owner: Any, name: str) -> TypeAdapter[Any]:
    return TypeAdapter(get_type_hints(owner, include_extras=True)[name], config=ConfigDict(allow_inf_nan=False))


@dataclasses.dataclass(repr=False, eq=False)
class Method:
    """A selector or classifier: a dataclass of parameters, whose docstring's first paragraph is its help."""

    name: ClassVar[str]
    title: ClassVar[str]

    @classmethod
    def summary(cls) -> str:
        return " ".join((cls.__doc__ or "").split("\n\n")[0].split())

    @classmethod
    def checked(cls, values: Mapping[str, Any]) -> Self:
        """An instance from values that may be text, as the command line gives them."""
        owner: Any = cls
        known, checked = parameters_of(cls), {}
        for key, value in values.items():
            if key not in _fields(owner):
                raise InputError(f"{cls.name} has no parameter '{key}'. It has: {', '.join(known) or 'none'}.")
            if key in known and known[key].many and isinstance(value, str):
                value = value.split(",")
            try:
                checked[key] = _checker(owner, key).validate_python(value)
            except ValidationError as error:
                raise explain(error, f"{cls.name}.{key}") from None
        return cls(**checked)

    def replace(self, **changes: Any) -> Self:
        return dataclasses.replace(self, **changes)

    def parameters(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}


def look_up(table: Mapping[str, Any], name: str, what: str) -> Any:
    if name not in table:
        raise InputError(f"There is no {what} called '{name}'. Choose from: {', '.join(table)}.")
    return table[name]
