"""The layers whose outputs are feature maps: `Conv`, `Pool` and `GlobalPool`."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from bouton.core.checks import one_of, whole
from bouton.core.errors import InputError

# Places in an image are 32-bit integers in the kernels, and exact as float32.
_MOST_VALUES = 2**24


class MapShape(NamedTuple):
    height: int
    width: int
    channels: int

    @property
    def size(self) -> int:
        return self.height * self.width * self.channels

    def __str__(self) -> str:
        return " × ".join(map(str, self))


@dataclass(frozen=True)
class MapLayer:
    def shape_after(self, below: MapShape) -> MapShape:
        raise NotImplementedError

    def to_json(self) -> dict[str, Any]:
        return {"layer": type(self).__name__, **asdict(self)}

    @staticmethod
    def from_json(saved: Mapping[str, Any]) -> "MapLayer":
        options = dict(saved)
        return _KINDS[options.pop("layer")](**options)

    def __repr__(self) -> str:
        """Its first number, and the other options that are not at their defaults."""
        defaults, options = vars(type(self)), list(asdict(self).items())
        given = [str(options.pop(0)[1])] if isinstance(options[0][1], int) else []
        given += [f"{name}={value!r}" for name, value in options if value != defaults[name]]
        return f"{type(self).__name__}({', '.join(given)})"

    def _require_whole(self, *names: str, least: int = 1) -> None:
        for name in names:
            number = whole(f"{type(self).__name__}'s {name}", getattr(self, name), least)
            object.__setattr__(self, name, number)


@dataclass(frozen=True, repr=False)
class Conv(MapLayer):
    """A convolutional layer of a `Network`: each filter slides over the image, and makes a map.

    Args:
        filters: How many, and so the number of channels that the layer gives.
        size: A filter's height and width, in pixels.
        stride: How far a filter moves at a time. 2 halves the height and width, rounding up.
        padding: "same" keeps the size, with zeros around the image. "valid" stays inside it.
        batch_norm: Whether each filter's sums are standardised: batch normalisation.
        residual: Add the outputs of the layer this many places back, before the activation.
    """

    filters: int
    size: int = 3
    stride: int = 1
    padding: str = "same"
    batch_norm: bool = False
    residual: int = 0

    def __post_init__(self) -> None:
        self._require_whole("filters", "size", "stride")
        self._require_whole("residual", least=0)
        one_of("padding", self.padding, ("same", "valid"))
        if self.batch_norm not in (False, True):
            raise InputError(f"batch_norm is True or False, not {self.batch_norm!r}.")
        object.__setattr__(self, "batch_norm", bool(self.batch_norm))

    @property
    def border(self) -> tuple[int, int]:
        """The zeros before and after each row and column."""
        return ((self.size - 1) // 2, self.size // 2) if self.padding == "same" else (0, 0)

    def shape_after(self, below: MapShape) -> MapShape:
        height, width = ((n + sum(self.border) - self.size) // self.stride + 1 for n in below[:2])
        return MapShape(height, width, self.filters)


class Pooling(MapLayer):
    kind: str

    def __post_init__(self) -> None:
        one_of("A pool's kind", self.kind, ("max", "mean"))

    def window(self, below: MapShape) -> tuple[int, int]:
        raise NotImplementedError

    def shape_after(self, below: MapShape) -> MapShape:
        height, width = self.window(below)
        return MapShape(below.height // height, below.width // width, below.channels)


@dataclass(frozen=True, repr=False)
class Pool(Pooling):
    """A pooling layer of a `Network`: each square of a map becomes one pixel.

    Args:
        size: The square's side. Rows and columns that fill no square are left out.
        kind: "max" or "mean".
    """

    size: int = 2
    kind: str = "max"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_whole("size")

    def window(self, below: MapShape) -> tuple[int, int]:
        return self.size, self.size


@dataclass(frozen=True, repr=False)
class GlobalPool(Pooling):
    """A pooling layer of a `Network` that makes one number of each whole map.

    Args:
        kind: "mean" or "max".
    """

    kind: str = "mean"

    def window(self, below: MapShape) -> tuple[int, int]:
        return below.height, below.width


_KINDS: dict[str, type[MapLayer]] = {kind.__name__: kind for kind in (Conv, Pool, GlobalPool)}


def map_shapes(image: Sequence[int], layers: Sequence[MapLayer]) -> tuple[MapShape, ...]:
    """The image's shape and each layer's, if they fit together."""
    if len(image) != 3:
        raise InputError(f"An image's shape is (height, width, channels), not {tuple(image)}.")
    shapes = [MapShape(*(whole("Each part of an image's shape", n) for n in image))]
    for number, layer in enumerate(layers, start=1):
        shapes.append(shape := layer.shape_after(shapes[-1]))
        if min(shape) < 1:
            raise InputError(
                f"Layer {number}, {layer}, does not fit into its input of {shapes[-2]}. Use a "
                "smaller size, or fewer layers that shrink the image."
            )
        if isinstance(layer, Conv) and layer.residual:
            source = number - layer.residual
            is_unbroken = all(isinstance(other, Conv) for other in layers[source:number])
            if source < 1 or not is_unbroken or shapes[source] != shape:
                raise InputError(
                    f"Layer {number}, {layer}, can add only the outputs of an earlier Conv or Pool "
                    f"that has its own shape, {shape}, with no Pool between them."
                )
    if layers and (largest := max(shapes, key=lambda shape: shape.size)).size > _MOST_VALUES:
        raise InputError(
            f"A layer can have {_MOST_VALUES:,} values, and {largest} are more. Use smaller "
            "images, fewer filters or a stride."
        )
    return tuple(shapes)
