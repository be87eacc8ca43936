"""What a user can ask of training on images. The command line has a flag for each."""

import os
import re
from dataclasses import dataclass

from bouton.core.checks import not_negative, whole
from bouton.core.errors import InputError

LONGEST_SIDE = 256
FOR_TABLES = "is for tables, and these are images"


@dataclass(frozen=True)
class ImageOptions:
    pretrained: str = "auto"
    """The backbone whose features are learned from: none, or a DINOv2 model's name or folder. The
    default, auto, is facebook/dinov2-small for images of 64 pixels a side or more."""
    size: str | None = None
    """The pixels that the network sees: 50 for a square, or 64x48, the width first. The default
    is the images' usual size, up to 32; with a backbone it follows the effort."""
    grey: bool = False
    """Leave out colour."""
    warp: float | None = None
    """Data augmentation: how far to distort the training images. The default is 1, or 0 (none)
    where validation shows that it harms."""
    mirror: bool | None = None
    """Train on mirror images too. By default, where validation shows that it helps."""

    def __post_init__(self) -> None:
        self.sides()
        if not (isinstance(self.pretrained, str | os.PathLike) and self.pretrained):
            raise InputError(
                "pretrained must be 'auto', 'none', or a model's name or folder, not "
                f"{self.pretrained!r}."
            )
        object.__setattr__(self, "pretrained", os.fspath(self.pretrained))
        if self.mirror not in (None, False, True):
            raise InputError(f"mirror is True or False, not {self.mirror!r}.")
        if self.augments and self.pretrained not in ("auto", "none"):
            raise InputError(
                "A pretrained backbone sees each image once, as it is. Leave out --warp and "
                "--mirror."
            )
        if self.warp is not None:
            not_negative("warp", self.warp, below=5)

    @property
    def augments(self) -> bool:
        """Whether augmentation was asked for, which only networks that see pixels have."""
        return bool(self.warp or self.mirror)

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
