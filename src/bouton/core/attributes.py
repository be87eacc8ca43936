"""Objects on which setting an attribute either has an effect or is an error."""

from functools import cache, cached_property
from inspect import get_annotations, getmembers
from typing import TYPE_CHECKING, Any, ClassVar

from bouton.core.errors import listed, suggestion


class StrictAttributes:
    """Only what its classes declare can be set: annotated names, and settable properties."""

    _settings: ClassVar[tuple[str, ...]] = ()
    """Those that are meant for users, which the error offers."""

    if not TYPE_CHECKING:  # A type checker would take any name for settable.

        def __setattr__(self, name: str, value: Any) -> None:
            kind = type(self)
            # A method may be replaced by another, as a test's mock does.
            is_method = callable(value) and callable(getattr(kind, name, None))
            if not (name in _declared(kind) or name.startswith("_") or is_method):
                fault = "has a read-only attribute" if hasattr(kind, name) else "has no attribute"
                settings = f"You can set {listed(self._settings)}." if self._settings else ""
                hint = suggestion(name, self._settings, otherwise=settings)
                raise AttributeError(f"A {kind.__name__} {fault} {name!r}. {hint}".strip())
            object.__setattr__(self, name, value)


@cache
def _declared(kind: type) -> set[str]:
    setters = {
        name
        for name, member in getmembers(kind)
        if isinstance(member, cached_property) or getattr(member, "fset", None)
    }
    return setters.union(*map(get_annotations, kind.__mro__))
