"""The dataclasses that hold options: their checks, and their form as keyword arguments."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import field, fields
from typing import Any

from bouton.core.errors import InputError, suggestion


class CheckedOptions:
    """For a dataclass, whose `checked` fields then hold what their checks return."""

    def __post_init__(self: Any) -> None:
        for name, option in self.__dataclass_fields__.items():
            if (value := getattr(self, name)) is not option.default and option.metadata:
                check, limits = option.metadata["check"]
                object.__setattr__(self, name, check(name, value, *limits))


def checked(default: Any, check: Callable[..., Any], *limits: Any) -> Any:
    """A field in which any value but the default must pass `check(name, value, *limits)`."""
    return field(default=default, metadata={"check": (check, limits)})


def option_names(*records: Any) -> list[str]:
    return [option.name for record in records for option in fields(record)]


def check_options(given: Iterable[str], known: Iterable[str]) -> None:
    known = list(known)
    for name in given:
        if name not in known:
            raise InputError(f"Unknown option {name!r}. {suggestion(name, known)}")


def split_options(
    keywords: Mapping[str, Any], *kinds: type[Any], also: Iterable[str] = ()
) -> list[Any]:
    """A record of each kind, filled from the keywords that are its fields.

    Any other keyword is an error, unless it is `also` known: the caller deals with those.
    """
    check_options(keywords, [*option_names(*kinds), *also])
    return [
        kind(**{name: keywords[name] for name in option_names(kind) if name in keywords})
        for kind in kinds
    ]


def as_keywords(*records: Any) -> dict[str, Any]:
    """The inverse of `split_options`."""
    return {name: getattr(record, name) for record in records for name in option_names(record)}


def refuse_options(keywords: Mapping[str, Any], reason: str, *kinds: type[Any]) -> dict[str, Any]:
    """The keywords that are no fields of these records. Those that are must have their defaults."""
    defaults = as_keywords(*(kind() for kind in kinds))
    for name, value in keywords.items():
        given = tuple(value) if isinstance(value, list) else value
        if name in defaults and (type(given), given) != (type(defaults[name]), defaults[name]):
            raise InputError(f"{name} (--{name.replace('_', '-')}) {reason}. Leave it out.")
    return {name: value for name, value in keywords.items() if name not in defaults}
