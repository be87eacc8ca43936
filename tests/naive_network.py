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
    return {name: (found | {"inputs": delta})[name] for name in p}


def convolution(conv, weights, x):
    """The sums, and a function from their deltas to those of x and the weights' gradient."""
    size, stride = conv.size, conv.stride
    before, after = ((size - 1) // 2, size // 2) if conv.padding == "same" else (0, 0)
    padded = np.pad(x, [(0, 0), (before, after), (before, after), (0, 0)])
    height, width = np.subtract(padded.shape[1:3], size - 1)
    taps = {
        (i, j): np.s_[:, i : i + height : stride, j : j + width : stride]
        for i, j in np.ndindex(size, size)
    }

    def backward(delta):
        by_input, by_weight = np.zeros_like(padded), np.zeros_like(weights, float)
        for tap, part in taps.items():
            by_input[part] += delta @ weights[tap].T
            by_weight[tap] = np.tensordot(padded[part], delta, [(0, 1, 2)] * 2)
        return by_input[:, before:, before:][:, : x.shape[1], : x.shape[2]], by_weight

    return sum(padded[part] @ weights[tap] for tap, part in taps.items()), backward


def pooling(pool, x):
    """The outputs, and a function from their deltas to those of x."""
    down, across = (pool.size,) * 2 if hasattr(pool, "size") else x.shape[1:3]
    shares = np.zeros_like(x)
    y = np.zeros((len(x), x.shape[1] // down, x.shape[2] // across, x.shape[3]))
    windows = {
        (i, j): np.s_[:, i * down : (i + 1) * down, j * across : (j + 1) * across]
        for i, j in np.ndindex(y.shape[1:3])
    }
    for (i, j), window in windows.items():
        values = x[window].reshape(len(x), down * across, -1)
        is_first_best = np.arange(down * across)[:, None] == values.argmax(axis=1)[:, None]
        own = is_first_best if pool.kind == "max" else np.ones_like(values) / (down * across)
        shares[window], y[:, i, j] = own.reshape(x[window].shape), (own * values).sum(axis=1)

    def backward(delta):
        spread = np.zeros_like(x)
        for (i, j), window in windows.items():
            spread[window] = delta[:, i, j, None, None]
        return spread * shares

    return y, backward


def forward_maps(p, layers, activations, x, training=False):
    """Each layer's maps, and a function from the last one's deltas to the gradients."""
    maps, kept, pixels = [np.asarray(x, float)], {}, (0, 1, 2)
    for n, layer in enumerate(layers, start=1):
        if f"weights.{n}" not in p:
            y, kept[n] = pooling(layer, maps[-1])
            maps.append(y)
            continue
        z, to_inputs = convolution(layer, p[f"weights.{n}"], maps[-1])
        mean, variance = p.get(f"means.{n}", 0), p.get(f"variances.{n}", 1 - 1e-5)
        if training and layer.batch_norm:
            mean, variance = z.mean(pixels), z.var(pixels)
        standard = (z - mean) / (deviation := np.sqrt(variance + 1e-5))
        z = standard * p.get(f"scales.{n}", 1) + p[f"biases.{n}"]
        z = z + (maps[n - layer.residual] if layer.residual else 0)
        maps.append(FUNCTIONS[activations[n - 1]](z))
        kept[n] = to_inputs, standard, deviation, z

    def backward(last):
        deltas, found = [np.zeros_like(own) for own in maps[:-1]] + [last], {}
        for n, layer in reversed(list(enumerate(layers, start=1))):
            if f"weights.{n}" not in p:
                deltas[n - 1] += kept[n](deltas[n])
                continue
            to_inputs, standard, deviation, z = kept[n]
            delta = deltas[n] * DERIVATIVES[activations[n - 1]](z)
            if layer.residual:
                deltas[n - layer.residual] += delta
            found[f"biases.{n}"] = delta.sum(pixels)
            if layer.batch_norm:
                found[f"scales.{n}"] = (delta * standard).sum(pixels)
                delta = delta - delta.mean(pixels) - standard * (delta * standard).mean(pixels)
                delta = delta * p[f"scales.{n}"] / deviation
            by_input, found[f"weights.{n}"] = to_inputs(delta)
            deltas[n - 1] += by_input
        return found

    return maps, backward


def run_on_images(p, layers, activations, x, targets=None, loss="squared", masks=None):
    """A convolutional network's flat outputs; with targets, its gradients in training."""
    count, hidden = len(layers), [*activations[:-1], "linear"]
    maps, backward = forward_maps(p, layers, hidden, x, training=targets is not None)
    features = maps[-1].reshape(len(x), -1)
    names = {
        f"{kind}.{n - count}": f"{kind}.{n}"
        for n in range(count + 1, len(activations) + 1)
        for kind in ("weights", "biases")
    }
    identity = {"weights.1": np.eye(features.shape[1]), "biases.1": 0} if not names else {}
    dense = {own: p[name] for own, name in names.items()} | identity | {"inputs": None}
    activations = activations[count:] or activations[-1:]
    if targets is None:
        return forward(dense, activations, features)[1][-1]
    found = gradients(dense, activations, loss, features, targets, np.ones(len(x)), masks=masks)
    by_maps = backward(found["inputs"].reshape(maps[-1].shape))
    return by_maps | {name: found[own] for own, name in names.items()}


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
