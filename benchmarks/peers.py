"""The peers' training loops, each written as its own documentation recommends for speed.

Each function takes a `Workload` and its data, and returns a function that trains for one epoch and
one that gives class probabilities. All start from the same weights where the library allows it.
"""

import warnings
from itertools import pairwise
from typing import NamedTuple

import numpy as np


class Workload(NamedTuple):
    sizes: tuple[int, ...]
    batch: int
    optimizer: str
    rows: int
    activation: str = "relu"
    dropout: float = 0.0

    @property
    def rate(self):
        return 0.01 if self.optimizer == "sgd" else 1e-3 if max(self.sizes) < 1000 else 1e-4

    @property
    def flops_per_row(self):
        """Three products a layer, but none that carries deltas to the input."""
        return 6 * sum(a * b for a, b in pairwise(self.sizes)) - 2 * self.sizes[0] * self.sizes[1]


def scikit_learn(work, x, y, weights, threads):
    from sklearn.neural_network import MLPClassifier

    if work.dropout or work.activation == "silu":
        return None
    model = MLPClassifier(
        work.sizes[1:-1],
        activation={"sigmoid": "logistic"}.get(work.activation, work.activation),
        solver=work.optimizer,
        learning_rate_init=work.rate,
        batch_size=work.batch,
        momentum=0,
        alpha=0,
        random_state=0,
    )
    return lambda: model.partial_fit(x, y, classes=range(work.sizes[-1])), model.predict_proba


def pytorch(work, x, y, weights, threads, bf16=False, compiled=False, low_memory=False):
    import torch
    from torch import nn

    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)
    kinds = {"relu": nn.ReLU, "silu": nn.SiLU, "tanh": nn.Tanh, "sigmoid": nn.Sigmoid}
    layers = []
    for matrix in weights:
        linear = nn.Linear(*matrix.shape)
        linear.weight.data, linear.bias.data = torch.tensor(matrix.T.copy()), 0 * linear.bias.data
        layers += [
            linear,
            kinds[work.activation](),
            nn.Dropout(work.dropout) if work.dropout else None,
        ]
    model = nn.Sequential(*(layer for layer in layers[:-2] if layer))
    kind = torch.optim.Adam if work.optimizer == "adam" else torch.optim.SGD
    optimizer = kind(model.parameters(), lr=work.rate, fused=True)
    inputs, targets = torch.from_numpy(x), torch.from_numpy(y)

    def loss_of(batch, labels):
        with torch.autocast("cpu", torch.bfloat16, enabled=bf16):
            return nn.functional.cross_entropy(model(batch), labels)

    if compiled:
        torch.compiler.reset()
        loss_of = torch.compile(loss_of, dynamic=False)

    def epoch():
        model.train()
        order = torch.randperm(len(x))
        if low_memory:  # No shuffled copy of all the rows.
            batches = (inputs[rows] for rows in order.split(work.batch))
        else:
            batches = inputs[order].split(work.batch)
        for batch, labels in zip(batches, targets[order].split(work.batch), strict=True):
            optimizer.zero_grad()
            with warnings.catch_warnings(action="ignore"):
                loss_of(batch, labels).backward()
            optimizer.step()

    @torch.no_grad()
    def probabilities(rows):
        return model.eval()(torch.from_numpy(rows)).softmax(dim=1).numpy()

    return epoch, probabilities


def jax_scan(work, x, y, weights, threads, bf16=False, unroll=1):
    """A whole epoch is one compiled scan. JAX takes a thread for each core that it may use."""
    import jax
    import jax.numpy as jnp
    import optax

    optimizer = getattr(optax, work.optimizer)(work.rate)
    activation, kind = getattr(jax.nn, work.activation), jnp.bfloat16 if bf16 else jnp.float32

    def dot(left, right, axes=(1, 0)):
        along = ((axes[:1], axes[1:]), ((), ()))
        return jax.lax.dot_general(
            left.astype(kind), right.astype(kind), along, preferred_element_type=jnp.float32
        )

    product = dot
    if bf16:  # Left to itself, JAX would make the backward products in float32.
        product = jax.custom_vjp(lambda left, right: dot(left, right))
        product.defvjp(
            lambda left, right: (dot(left, right), (left.astype(kind), right.astype(kind))),
            lambda kept, deltas: (dot(deltas, kept[1], (1, 1)), dot(kept[0], deltas, (0, 0))),
        )

    def logits(parameters, rows, key=None):
        for number, (matrix, biases) in enumerate(parameters):
            if number:
                rows = activation(rows)
                if work.dropout and key is not None:
                    kept = jax.random.bernoulli(
                        jax.random.fold_in(key, number), 1 - work.dropout, rows.shape
                    )
                    rows = rows * kept / (1 - work.dropout)
            rows = product(rows, matrix) + biases
        return rows

    def loss_of(parameters, rows, labels, key):
        return optax.softmax_cross_entropy_with_integer_labels(
            logits(parameters, rows, key), labels
        ).mean()

    def run_epoch(state, inputs, targets, order, key):
        def step(state, batch):
            (parameters, moments), (rows, key) = state, batch
            gradients = jax.grad(loss_of)(parameters, inputs[rows], targets[rows], key)
            changes, moments = optimizer.update(gradients, moments)
            return (optax.apply_updates(parameters, changes), moments), None

        keys = jax.random.split(key, len(order)) if work.dropout else None
        return jax.lax.scan(step, state, (order, keys), unroll=unroll)[0]

    run_epoch, rng = jax.jit(run_epoch, donate_argnums=0), np.random.default_rng(0)
    parameters = [(jnp.array(matrix), jnp.zeros(matrix.shape[1])) for matrix in weights]
    state, data = (parameters, optimizer.init(parameters)), (jnp.asarray(x), jnp.asarray(y))

    def epoch():
        nonlocal state
        # NumPy shuffles many times faster than JAX does on a processor.
        order = rng.permutation(len(x)).astype(np.int32).reshape(-1, work.batch)
        key = jax.random.key(rng.integers(2**31), impl="rbg")
        state = jax.block_until_ready(run_epoch(state, *data, order, key))

    return epoch, lambda rows: np.asarray(jax.nn.softmax(logits(state[0], jnp.asarray(rows))))
