"""What a user can ask of training on images. The command line has a flag for each."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from bouton.core.checks import not_negative, whole
from bouton.core.errors import InputError

LONGEST_SIDE = 256
FOR_TABLES = "is for tables, and these are images"


@dataclass(frozen=True)
class ImageOptions:
    size: str | None = None
    """The pixels that the network sees: 50 for a square, or 64x48, the width first. The default
    is the images' usual size, up to 32."""
    grey: bool = False
    """Leave out colour."""
    warp: float | None = None
    """How far to shift, turn and bend the training images. The default is 1; 0 is not at all."""

    def __post_init__(self) -> None:
        self.sides()
        if self.warp is not None:
            not_negative("warp", self.warp, below=5)

    def sides(self) -> tuple[int, int] | None:
        """The height and the width."""
        if self.size is None:
            return None
        if not (found := re.fullmatch(r"(\d{1,9})(?: ?[xX×] ?(\d{1,9}))?", str(self.size).strip())):
            raise InputError(f"size must be a number such as 50, or '64x48', not {self.size!r}.")
        width, height = (whole("size", int(side or found[1])) for side in found.groups())
        if max(width, height) > LONGEST_SIDE:
            raise InputError(f"size can be at most {LONGEST_SIDE} a side, not {self.size}.")
        return height, width


def refuse_given(options: Mapping[str, Any], reason: str, *kinds: type[Any]) -> dict[str, Any]:
    """The options that are not fields of these records. Those that are must have their defaults.

    The command line passes every option on, so only a changed one shows what the user asked for.
    """
    defaults = {field.name: field.default for kind in kinds for field in fields(kind)}
    for name, value in options.items():
        if name in defaults and (type(value), value) != (type(defaults[name]), defaults[name]):
            raise InputError(f"{name} (--{name.replace('_', '-')}) {reason}. Leave it out.")
    return {name: value for name, value in options.items() if name not in defaults}
