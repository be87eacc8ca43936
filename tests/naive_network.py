"""A slow, plain network in float64 NumPy. It shares no code with the engine."""

import numpy as np
from scipy.special import expit, log_softmax, softmax

FUNCTIONS = {
    "linear": lambda x: x,
    "relu": lambda x: np.maximum(x, 0),
    "silu": lambda x: x * expit(x),
    "sigmoid": expit,
    "tanh": np.tanh,
    "step": lambda x: (x >= 0) * 1.0,
    "sign": lambda x: np.where(x >= 0, 1.0, -1.0),
    "softmax": lambda x: softmax(x, axis=1),
}
SLOPES = {
    "linear": np.ones_like,
    "relu": lambda x: (x > 0) * 1.0,
    "silu": lambda x: expit(x) * (1 + x * expit(-x)),
    "sigmoid": lambda x: expit(x) * expit(-x),
    "tanh": lambda x: np.cosh(x) ** -2,
}


def embed(p, curves, x):
    plain = x.shape[1] - len(curves)
    columns, first = [x[:, :plain]], 0
    for lookup, points in enumerate(curves):
        for values in p["curves"][first : first + points].T:
            columns.append(np.interp(x[:, plain + lookup], np.arange(points), values)[:, None])
        first += points
    return np.hstack(columns) * p.get("gains.0", 1)


def forward(p, activations, x, curves=()):
    """Each layer's sums and outputs."""
    sums, outputs = [None], [embed(p, curves, np.asarray(x, float))]
    for layer, name in enumerate(activations, start=1):
        z = outputs[-1] @ p[f"weights.{layer}"] + p[f"biases.{layer}"]
        y = FUNCTIONS[name](z)
        sums.append(z)
        outputs.append(z + p[f"gains.{layer}"] * (y - z) if f"gains.{layer}" in p else y)
    return sums, outputs


def mean_loss(p, activations, loss, x, wanted, weights, curves=()):
    sums, outputs = forward(p, activations, x, curves)
    if loss == "squared":
        cells = (outputs[-1] - wanted) ** 2 / 2
    elif activations[-1] == "softmax":
        cells = -wanted * log_softmax(sums[-1], axis=1)
    else:
        cells = wanted * np.logaddexp(0, -sums[-1]) + (1 - wanted) * np.logaddexp(0, sums[-1])
    return np.mean(cells.sum(axis=1) * weights)


def gradients(p, activations, loss, x, wanted, weights):
    sums, outputs = forward(p, activations, x)
    y = outputs[-1]
    delta = y - wanted
    if loss == "squared" and activations[-1] == "softmax":
        delta = np.array([(np.diag(r) - np.outer(r, r)) @ d for r, d in zip(y, delta, strict=True)])
    elif loss == "squared":
        delta = delta * SLOPES[activations[-1]](sums[-1])
    delta, found = delta * weights[:, None] / len(x), {}
    for layer in range(len(activations), 0, -1):
        found[f"weights.{layer}"] = outputs[layer - 1].T @ delta
        found[f"biases.{layer}"] = delta.sum(axis=0)
        if layer > 1:
            delta = (
                delta @ p[f"weights.{layer}"].T * SLOPES[activations[layer - 2]](sums[layer - 1])
            )
    return found


def train(
    p,
    activations,
    x,
    wanted,
    weights,
    *,
    loss,
    optimizer,
    batch_size,
    epochs,
    rate,
    momentum=0.0,
    weight_decay=0.0,
):
    """Rows in their order. `rate` is a function of the epoch and of the batch's progress."""
    p = {name: np.array(values, float) for name, values in p.items()}
    first, second, step = dict.fromkeys(p, 0), dict.fromkeys(p, 0), 0
    for epoch in range(epochs):
        for start in range(0, len(x), batch_size):
            rows, step = slice(start, start + batch_size), step + 1
            now = rate(epoch, (epoch + (start + len(x[rows]) / 2) / len(x)) / epochs)
            for name, g in gradients(
                p, activations, loss, x[rows], wanted[rows], weights[rows]
            ).items():
                if optimizer == "sgd":
                    change = first[name] = momentum * first[name] + now * g
                else:
                    first[name] = momentum * first[name] + (1 - momentum) * g
                    second[name] = 0.999 * second[name] + 0.001 * g**2
                    size = np.sqrt(second[name] / (1 - 0.999**step))
                    change = now * first[name] / (1 - momentum**step) / (size + 1e-8)
                p[name] = p[name] * (1 - now * weight_decay * name.startswith("weights")) - change
    return p
