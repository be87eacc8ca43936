"""A tiny DINOv2 with random weights, and its forward pass in plain NumPy."""

import json
import math
from itertools import product

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file
from scipy.special import erf, softmax

WIDTH, HEADS, PATCH, GRID, LAYERS = 12, 3, 4, 5, 2
CONFIG = {"model_type": "dinov2", "hidden_act": "gelu", "use_swiglu_ffn": False}
CONFIG |= {"patch_size": PATCH, "num_attention_heads": HEADS, "num_hidden_layers": LAYERS}
CONFIG |= {"layer_norm_eps": 1e-6, "hidden_size": WIDTH, "image_size": PATCH * GRID}


def write_backbone(folder, **config):
    pytest.importorskip("onnxruntime")
    maps = {"embeddings.patch_embeddings.projection": (WIDTH, 3, PATCH, PATCH)}
    maps["layernorm"] = (WIDTH,)
    shapes = {"embeddings.cls_token": (1, 1, WIDTH)}
    shapes["embeddings.position_embeddings"] = (1, 1 + GRID**2, WIDTH)
    for layer in (f"encoder.layer.{number}." for number in range(LAYERS)):
        for name in "attention.query", "attention.key", "attention.value", "output.dense":
            maps[f"{layer}attention.{name}"] = (WIDTH, WIDTH)
        maps |= {layer + "mlp.fc1": (4 * WIDTH, WIDTH), layer + "mlp.fc2": (WIDTH, 4 * WIDTH)}
        maps |= {f"{layer}norm{n}": (WIDTH,) for n in (1, 2)}
        shapes |= {f"{layer}layer_scale{n}.lambda1": (WIDTH,) for n in (1, 2)}
    for name, shape in maps.items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
    rng = np.random.default_rng(0)
    weights = {name: rng.normal(0, 0.4, shape).astype("f4") for name, shape in shapes.items()}
    folder.mkdir(exist_ok=True)
    save_file(weights, folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps(CONFIG | config))
    return folder


def _taps(index, count):
    place, a = (index + 0.5) * GRID / count - 0.5, -0.75
    for tap in range(math.floor(place) - 1, math.floor(place) + 3):
        d = abs(tap - place)
        near, far = (a + 2) * d**3 - (a + 3) * d**2 + 1, a * d**3 - 5 * a * d**2 + 8 * a * d - 4 * a
        yield min(max(tap, 0), GRID - 1), near if d <= 1 else far


def features(folder, image):
    """The class token and the patches' mean, of image[row, column, channel] in bytes."""
    w = load_file(folder / "model.safetensors")

    def linear(x, name):
        return x @ w[f"{name}.weight"].reshape(len(w[f"{name}.bias"]), -1).T + w[f"{name}.bias"]

    def norm(x, name):
        x = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-6)
        return x * w[f"{name}.weight"] + w[f"{name}.bias"]

    image = (image / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    positions = w["embeddings.position_embeddings"][0]
    rows, columns = image.shape[0] // PATCH, image.shape[1] // PATCH
    tokens = [w["embeddings.cls_token"][0, 0] + positions[0]]
    for row, column in product(range(rows), range(columns)):
        patch = image[row * PATCH :, column * PATCH :][:PATCH, :PATCH].transpose(2, 0, 1)
        taps = product(_taps(row, rows), _taps(column, columns))
        position = sum(a * b * positions[1 + GRID * r + c] for (r, a), (c, b) in taps)
        tokens.append(linear(patch.ravel(), "embeddings.patch_embeddings.projection") + position)
    x = np.array(tokens)
    for layer in (f"encoder.layer.{number}." for number in range(LAYERS)):
        parts = (
            np.hsplit(linear(norm(x, layer + "norm1"), f"{layer}attention.attention.{name}"), HEADS)
            for name in ("query", "key", "value")
        )
        scale = (WIDTH / HEADS) ** 0.5
        mixed = np.hstack([softmax(q @ k.T / scale, 1) @ v for q, k, v in zip(*parts, strict=True)])
        x = x + linear(mixed, layer + "attention.output.dense") * w[layer + "layer_scale1.lambda1"]
        inner = linear(norm(x, layer + "norm2"), layer + "mlp.fc1")
        inner = inner * (1 + erf(inner / 2**0.5)) / 2
        x = x + linear(inner, layer + "mlp.fc2") * w[layer + "layer_scale2.lambda1"]
    x = norm(x, "layernorm")
    return np.concatenate([x[0], x[1:].mean(axis=0)])
