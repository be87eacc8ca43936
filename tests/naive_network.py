"""A slow, plain network in float64 NumPy: the kernels' oracle. It shares no code with them."""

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
DERIVATIVES = {
    "linear": np.ones_like,
    "relu": lambda x: (x > 0) * 1.0,
    "silu": lambda x: expit(x) * (1 + x * expit(-x)),
    "sigmoid": lambda x: expit(x) * expit(-x),
    "tanh": lambda x: np.cosh(x) ** -2,
}
SCHEDULES = {
    "constant": lambda _: 1,
    "linear": lambda t: 1 - t,
    "cosine": lambda t: np.cos(np.pi * t / 2) ** 2,
}


def interpolation(embeddings, x):
    """How much of each embedding vector each row takes: shares[row, embedded column, vector]."""
    shares, first = np.zeros((len(x), len(embeddings), sum(embeddings))), 0
    for column, length in enumerate(embeddings):
        distances = x[:, [column - len(embeddings)]] - np.arange(length)
        shares[:, column, first : first + length] = np.maximum(1 - np.abs(distances), 0)
        first += length
    return shares


def forward(p, activations, x, embeddings=(), masks=None):
    """Each layer's pre-activations and outputs. Dropout's `masks` multiply the outputs."""
    x, masks = np.asarray(x, float), masks or {}
    if embeddings:
        vectors = interpolation(embeddings, x) @ p["curves"]
        x = np.hstack([x[:, : -len(embeddings)], vectors.reshape(len(x), -1)])
    zs, outputs = [x], [x * p.get("gains.0", 1) * masks.get(0, 1)]
    for layer, name in enumerate(activations, start=1):
        z = outputs[-1] @ p[f"weights.{layer}"] + p[f"biases.{layer}"]
        y = FUNCTIONS[name](z)
        if f"gains.{layer}" in p:
            y = z + p[f"gains.{layer}"] * (y - z)
        zs.append(z)
        outputs.append(y * masks.get(layer, 1))
    return zs, outputs


def mean_loss(p, activations, loss, x, targets, weights, embeddings=()):
    (*_, logits), (*_, y) = forward(p, activations, x, embeddings)
    if loss == "squared":
        terms = (y - targets) ** 2 / 2
    elif activations[-1] == "softmax":
        terms = -targets * log_softmax(logits, axis=1)
    else:
        terms = targets * np.logaddexp(0, -logits) + (1 - targets) * np.logaddexp(0, logits)
    return np.mean(terms.sum(axis=1) * weights)


def gradients(p, activations, loss, x, targets, weights, embeddings=(), masks=None):
    zs, outputs = forward(p, activations, x, embeddings, masks)
    y = outputs[-1]
    delta = y - targets
    if loss == "squared" and activations[-1] == "softmax":
        delta = np.array([(np.diag(r) - np.outer(r, r)) @ d for r, d in zip(y, delta, strict=True)])
    elif loss == "squared":
        delta = delta * DERIVATIVES[activations[-1]](zs[-1])
    delta, found = delta * weights[:, None] / len(x), {}
    for below in reversed(range(len(activations))):
        found[f"weights.{below + 1}"] = outputs[below].T @ delta
        found[f"biases.{below + 1}"] = delta.sum(axis=0)
        delta = delta @ p[f"weights.{below + 1}"].T * (masks or {}).get(below, 1)
        z, scale = zs[below], p.get(f"gains.{below}", 1)
        if below:
            name = activations[below - 1]
            found[f"gains.{below}"] = (delta * (FUNCTIONS[name](z) - z)).sum(axis=0)
            delta = delta * (1 + scale * (DERIVATIVES[name](z) - 1))
        else:
            found["gains.0"] = (delta * z).sum(axis=0)
            delta = delta * scale
    if embeddings:
        by_vector = delta[:, x.shape[1] - len(embeddings) :].reshape(len(x), len(embeddings), -1)
        found["curves"] = np.einsum("rcv,rcd->vd", interpolation(embeddings, x), by_vector)
    return {name: found[name] for name in p}


def splitmix(key, counter):
    bits = (key + (counter + 1) * 0x9E3779B97F4A7C15) % 2**64
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % 2**64
    return (bits ^ bits >> 31) >> 1


def dropout_mask(key, epoch, start, layer, shape, rate):
    """The engine's draws, for a batch of up to 256 rows that begins at row `start`."""
    key = splitmix(splitmix((key + epoch * 0x5851F42D4C957F2D) % 2**62 + 1, start), layer)
    bits = (np.arange(np.prod(shape), dtype=np.uint32) + np.uint32(key % 2**32)) * 0x7FEB352D
    bits = (bits ^ bits >> 15) * np.uint32(0x846CA68B)
    bits = (bits ^ bits >> 16) * 0x7FEB352D
    return ((bits >> 8).reshape(shape) / 2**24 >= rate) / (1 - rate)


def rate_multiplier(name, values, multipliers):
    if multipliers is None:
        return 1
    if name.startswith("weights"):
        return len(values) ** -0.5 if multipliers.by_fan_in else 1
    if name.startswith("gains"):
        return multipliers.input_scale if name == "gains.0" else multipliers.parametric_activation
    return multipliers.embeddings if name == "curves" else multipliers.biases


def train(
    p,
    activations,
    x,
    targets,
    weights,
    embeddings=(),
    key=0,
    validation=None,
    *,
    loss,
    optimizer,
    batch_size,
    epochs,
    learning_rate,
    momentum=0.0,
    variance_momentum=0.999,
    schedule="constant",
    warmup=0.0,
    calming=1.0,
    dropout=0.0,
    input_dropout=0.0,
    weight_decay=0.0,
    fade=False,
    rate_multipliers=None,
    keep_best=False,
    best_by="loss",
    patience=np.inf,
):
    """The parameters after training on rows in their order. The keywords are `Network.train`'s."""

    def validation_cost(p):
        if best_by == "loss":
            return mean_loss(p, activations, loss, *validation, embeddings)
        rows, wanted, row_weights = validation
        errors = forward(p, activations, rows, embeddings)[1][-1] - wanted
        return np.mean(errors**2 * row_weights[:, None])

    p = {name: np.array(values, float) for name, values in p.items()}
    first, second, step = dict.fromkeys(p, 0), dict.fromkeys(p, 0), 0
    by_epoch = [p]
    for epoch in range(epochs):
        p = dict(p)
        for start in range(0, len(x), batch_size):
            batch = [array[start : start + batch_size] for array in (x, targets, weights)]
            rows, step = len(batch[0]), step + 1
            t = (epoch + (start + rows / 2) / len(x)) / epochs
            factor = t / warmup if t < warmup else SCHEDULES[schedule]((t - warmup) / (1 - warmup))
            rate = learning_rate * calming**epoch * factor
            faded = SCHEDULES["cosine"](max(2 * t - 1, 0)) if fade else 1
            masks = {}
            for layer in range(len(activations)):
                shape = rows, len(p[f"weights.{layer + 1}"])
                share = faded * (dropout if layer else input_dropout)
                masks[layer] = dropout_mask(key, epoch, start, layer, shape, share)
            for name, g in gradients(p, activations, loss, *batch, embeddings, masks).items():
                own_rate = rate * rate_multiplier(name, p[name], rate_multipliers)
                if optimizer == "sgd":
                    change = first[name] = momentum * first[name] + own_rate * g
                else:
                    first[name] = momentum * first[name] + (1 - momentum) * g
                    second[name] = variance_momentum * second[name] + (1 - variance_momentum) * g**2
                    size = np.sqrt(second[name] / (1 - variance_momentum**step))
                    change = own_rate * first[name] / (1 - momentum**step) / (size + 1e-8)
                decays = name.startswith("weights") or name == "gains.0"
                p[name] = p[name] * (1 - rate * weight_decay * faded * decays) - change
        by_epoch.append(p)
        if keep_best:
            best = np.argmin([validation_cost(earlier) for earlier in by_epoch])
            if epoch + 1 - best >= patience:
                break
    return by_epoch[best] if keep_best else p
