"""An image that a report shows."""

from typing import NamedTuple

from bouton.ensemble.ensemble import Ensemble
from bouton.preprocessing.images.pixels import Pixels


class ShownImage(NamedTuple):
    name: str
    pixels: Pixels
    """Of this one image."""
    ensemble: Ensemble
    """The members that predicted it. In cross-validation the others have learned its label."""
