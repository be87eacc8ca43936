"""DINOv2 (Oquab et al., 2023), a pretrained vision transformer, as arrays and as an ONNX graph."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from bouton.core.arrays import Floats, Floats32
from bouton.core.json_record import JsonRecord
from bouton.export.graph import Value, joined
from bouton.preprocessing.images.pixels import WHITE

# ImageNet's, by which the backbone's own training images were standardised.
_MEAN, _DEVIATION = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])
# Each block's affine maps, and their names in a checkpoint of Hugging Face's transformers.
_BLOCK = {
    "norm1": "norm1",
    "query": "attention.attention.query",
    "key": "attention.attention.key",
    "value": "attention.attention.value",
    "mix": "attention.output.dense",
    "norm2": "norm2",
    "up": "mlp.fc1",
    "down": "mlp.fc2",
}
_LAYER_SCALES = {"mix": "layer_scale1.lambda1", "down": "layer_scale2.lambda1"}


@dataclass(frozen=True, eq=False)
class Backbone(JsonRecord):
    """For images of one size. An affine map is one array, whose last row is the bias."""

    name: str
    patch: int
    """The side of a patch, in pixels."""
    rows: int
    columns: int
    """How many patches an image has each way."""
    heads: int
    epsilon: float
    embedding: Floats32
    """Of a patch's pixels, by row, column and channel."""
    class_token: Floats32
    positions: Floats32
    blocks: list[dict[str, Floats32]]
    norm: Floats32

    @classmethod
    def from_checkpoint(
        cls,
        name: str,
        config: Mapping[str, Any],
        weights: Mapping[str, Any],
        sides: tuple[int, int],
    ) -> Self:
        """For about this height and width: the nearest whole numbers of patches."""

        def affine(key: str, scale: Any = 1) -> Floats32:
            matrix = weights[f"{key}.weight"]
            if matrix.ndim == 4:  # The patches' filters have their channels first.
                matrix = matrix.transpose(0, 2, 3, 1).reshape(len(matrix), -1)
            return np.asarray(np.vstack([matrix.T, weights[f"{key}.bias"]]) * scale, np.float32)

        def block(prefix: str) -> dict[str, Floats32]:
            scales = {own: weights[prefix + key] for own, key in _LAYER_SCALES.items()}
            return {own: affine(prefix + key, scales.get(own, 1)) for own, key in _BLOCK.items()}

        patch, positions = config["patch_size"], weights["embeddings.position_embeddings"][0]
        rows, columns = (max(round(side / patch), 1) for side in sides)
        side = round((len(positions) - 1) ** 0.5)
        grid = positions[1:].reshape(side, side, -1)
        grid = np.einsum("ra,abd->rbd", _bicubic(side, rows), grid)
        grid = np.einsum("cb,rbd->rcd", _bicubic(side, columns), grid)
        return cls(
            name,
            patch,
            rows,
            columns,
            config["num_attention_heads"],
            config["layer_norm_eps"],
            affine("embeddings.patch_embeddings.projection"),
            np.asarray(weights["embeddings.cls_token"][0, 0] + positions[0], np.float32),
            np.asarray(grid.reshape(rows * columns, -1), np.float32),
            [block(f"encoder.layer.{number}.") for number in range(config["num_hidden_layers"])],
            affine("layernorm"),
        )

    def __post_init__(self) -> None:
        width, shapes = self.width, [self.embedding.shape, self.positions.shape, self.norm.shape]
        wanted = [(3 * self.patch**2 + 1, width), (self.rows * self.columns, width), (2, width)]
        for block in self.blocks:
            inner = block["up"].shape[1]
            special = {"norm1": (2, width), "norm2": (2, width)}
            special |= {"up": (width + 1, inner), "down": (inner + 1, width)}
            shapes += [block[name].shape for name in _BLOCK]
            wanted += [special.get(name, (width + 1, width)) for name in _BLOCK]
        if shapes != wanted or self.heads < 1 or width % self.heads:
            raise ValueError("the backbone's weights do not fit each other")

    @property
    def width(self) -> int:
        """Of a token."""
        return len(self.class_token)

    def tokens_onnx(self, pixels: Value, channels: int) -> Value:
        """tokens[image, token, width], the class token first, of pixels[image, pixel]."""
        grid = pixels.apply_indexed(
            "Reshape", [0, self.rows, self.patch, self.columns, self.patch, channels]
        )
        colours = (grid - _MEAN * WHITE) / (_DEVIATION * WHITE)  # Grey spreads to all three.
        patches = colours.apply("Transpose", perm=[0, 1, 3, 2, 4, 5])
        patches = patches.apply_indexed("Reshape", [0, len(self.positions), 3 * self.patch**2])
        x = _affine(patches, self.embedding) + self.positions
        x = joined([x.take([0], axis=1) * 0 + self.class_token, x])
        for block in self.blocks:
            x = x + _affine(self._attention(self._normed(x, block["norm1"]), block), block["mix"])
            inner = _affine(self._normed(x, block["norm2"]), block["up"])
            x = x + _affine(inner * ((inner / 2**0.5).apply("Erf") + 1) * 0.5, block["down"])
        return self._normed(x, self.norm)

    def _normed(self, x: Value, norm: Floats32) -> Value:
        return x.apply("LayerNormalization", *norm, epsilon=self.epsilon)

    def _attention(self, x: Value, block: Mapping[str, Floats32]) -> Value:
        depth = self.width // self.heads

        def by_head(weights: Floats32, *order: int) -> Value:
            split = _affine(x, weights).apply_indexed("Reshape", [0, 0, self.heads, depth])
            return split.apply("Transpose", perm=order)

        queries = by_head(block["query"] * depth**-0.5, 0, 2, 1, 3)
        shares = (queries @ by_head(block["key"], 0, 2, 3, 1)).apply("Softmax", axis=-1)
        mixed = (shares @ by_head(block["value"], 0, 2, 1, 3)).apply("Transpose", perm=[0, 2, 1, 3])
        return mixed.apply_indexed("Reshape", [0, 0, self.width])


def _affine(x: Value, weights: Floats32) -> Value:
    return (x @ weights[:-1]).apply("Add", weights[-1])


def _bicubic(given: int, wanted: int) -> Floats:
    """weights[new, old] of Keys's cubic with a = -3/4, by which PyTorch resizes the positions."""
    places = (np.arange(wanted)[:, None] + 0.5) * given / wanted - 0.5
    taps = np.floor(places).astype(int) + np.arange(-1, 3)
    d = np.abs(taps - places)
    cubic = np.where(d <= 1, (1.25 * d - 2.25) * d**2 + 1, -0.75 * (((d - 5) * d + 8) * d - 4))
    return np.asarray(np.einsum("nt,nto->no", cubic, np.eye(given)[taps.clip(0, given - 1)]))
