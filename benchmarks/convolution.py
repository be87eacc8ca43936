"""Training speed of convolutional networks, against PyTorch's best way for each.

Usage: ./dev bench convolution [--threads N] [--peer-times FILE] [--alone] [NAME ...]

Both train the same layers with AdamW on the same batches. PyTorch is channels last, with its fused
optimiser. It runs eagerly in float32 and in bfloat16, and then compiled in the faster of the two.
One thread is timed by its processor time, and more by the clock. The median pass counts.
GFLOP/s count the zeros around a map too, as is usual, though bouton skips most of them.
"""

import argparse
import json
import math
import time
from pathlib import Path

import numpy as np

from benchmarks.common import geometric_mean, print_row
from bouton import Conv, GlobalPool, Network, Pool
from bouton.compute.processor import HAS_BF16
from bouton.ensemble.recipes.convolutional import LARGE, MEDIUM, SMALL, map_layers
from bouton.network.convolution.layers import MapShape

CLASSES, PASSES, CIFAR = 10, 5, (32, 32, 3)
MEAN = GlobalPool("mean")
# What each effort trains on CIFAR-10: the layers and the batch size.
DEFAULTS = {"low": (SMALL, 64), "medium": (MEDIUM, 64), "high": (LARGE, 128)}


def drawn(seed):
    rng = np.random.default_rng(seed)
    side, filters = int(rng.integers(20, 49)), int(rng.integers(12, 49))
    sizes, batch_norm = [(side, side, int(rng.choice([1, 3])))], rng.random() < 0.5
    for _ in range(rng.integers(2, 4)):
        size, strides = int(rng.choice([3, 3, 5])), rng.random() < 0.3
        sizes += [Conv(filters, size, batch_norm=batch_norm)] * int(rng.integers(0, 2))
        sizes.append(Conv(filters, size, 2 if strides else 1, batch_norm=batch_norm))
        sizes += [] if strides else [Pool(2)]
        filters = int(filters * rng.uniform(1.3, 2.2))
    sizes.append(MEAN if rng.random() < 0.5 else int(rng.integers(50, 200)))
    return sizes, int(rng.choice([32, 64, 128]))


# The layers before the output, and the batch size.
NETWORKS = {
    "lenet-5": (
        [(28, 28, 1), Conv(6, 5), Pool(2), Conv(16, 5, padding="valid"), Pool(2), 120, 84],
        64,
    ),
    "32-64": ([(28, 28, 1), Conv(32), Pool(2), Conv(64), Pool(2), 128], 64),
    **{
        f"cifar-{name}": ([CIFAR, *map_layers(MapShape(*CIFAR), blocks)], batch)
        for name, (blocks, batch) in DEFAULTS.items()
    },
    **{f"random-{seed}": drawn(seed) for seed in (101, 102, 103)},
}


def operations(architecture):
    """In training on one image: three products a layer, but the images need no deltas."""
    pixels = dict(enumerate(height * width for height, width, _ in architecture.map_shapes))
    return sum(
        (6 if n > 1 else 4) * pixels.get(n, 1) * math.prod(architecture.shapes[f"weights.{n}"])
        for n in architecture.weighted_layers
    )


def pytorch(architecture, x, y, batch, threads, bf16, compiled):
    import torch
    from torch import nn

    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)

    def module(layer, below):
        if not isinstance(layer, Conv):
            kind = nn.MaxPool2d if layer.kind == "max" else nn.AvgPool2d
            is_mean = layer == MEAN
            return nn.AdaptiveAvgPool2d(1) if is_mean else kind(layer.window(below))
        shape = below.channels, layer.filters, layer.size, layer.stride, layer.border[0]
        conv = nn.Conv2d(*shape, bias=not layer.batch_norm)
        return nn.Sequential(conv, nn.BatchNorm2d(layer.filters)) if layer.batch_norm else conv

    layers, widths = architecture.maps, architecture.dense_widths
    activate = nn.SiLU(True) if architecture.activations[0] == "silu" else nn.ReLU(True)
    front = nn.ModuleList(map(module, layers, architecture.map_shapes))
    dense = [
        m for n in range(1, len(widths)) for m in (nn.Linear(*widths[n - 1 : n + 1]), activate)
    ]
    back = nn.Sequential(*dense[:-1])
    model = nn.ModuleList([front, back]).to(memory_format=torch.channels_last)
    optimizer = torch.optim.AdamW(model.parameters(), weight_decay=0.01, fused=True)
    images, labels = torch.from_numpy(x), torch.from_numpy(y)

    def loss_of(rows, targets):
        with torch.autocast("cpu", torch.bfloat16, enabled=bf16):
            maps = [rows.permute(0, 3, 1, 2)]
            for layer, run in zip(layers, front, strict=True):
                out = run(maps[-1])
                if isinstance(layer, Conv):
                    out = activate(out + maps[-layer.residual] if layer.residual else out)
                maps.append(out)
            logits = back(maps[-1].permute(0, 2, 3, 1).flatten(1))
            return nn.functional.cross_entropy(logits, targets)

    if compiled:
        torch.compiler.reset()
        loss_of = torch.compile(loss_of, dynamic=False)

    def epoch_seconds():
        started = clock(threads)
        for rows in torch.randperm(len(x)).split(batch):
            optimizer.zero_grad()
            loss_of(images[rows], labels[rows]).backward()
            optimizer.step()
        return clock(threads) - started

    return epoch_seconds


def own(network, x, y, batch, threads):
    def epoch_seconds():
        """Those of a run's third epoch, as a real run sets up its buffers and threads only once."""
        ends, options = [], {"batch_size": batch, "optimizer": "adam", "weight_decay": 0.01}
        network.train(
            x,
            y,
            epochs=3,
            threads=threads,
            callback=lambda _: ends.append(clock(threads)),
            **options,
        )
        return ends[-1] - ends[-2]

    return epoch_seconds


def clock(threads):
    return time.process_time() if threads == 1 else time.perf_counter()


def median_seconds(ways):
    """For each way, taking turns. The first pass warms up."""
    passes = [[epoch_seconds() for epoch_seconds in ways.values()] for _ in range(1 + PASSES)]
    return dict(zip(ways, np.median(passes[1:], axis=0).tolist(), strict=True))


def race(name, threads, peer):
    """Images a second for bouton and for each of PyTorch's ways, unless `peer` has those."""
    sizes, batch = NETWORKS[name]
    activation, rng = "silu" if name.startswith("cifar") else "relu", np.random.default_rng(0)
    network = Network([*sizes, CLASSES], activation, "softmax", seed=0)
    work = operations(network.architecture)
    rows = batch * int(np.clip(3e10 * threads / (work * batch), threads, 32))
    x, y = rng.normal(size=(rows, *sizes[0])).astype(np.float32), rng.integers(CLASSES, size=rows)
    ways = {"bouton": own(network, x, y, batch, threads)}
    if peer is None:
        shared, precisions = (network.architecture, x, y, batch, threads), ("float32", "bf16")
        eager = {p: pytorch(*shared, p == "bf16", False) for p in precisions[: 1 + HAS_BF16]}
        seconds = median_seconds(eager)
        faster = min(seconds, key=seconds.get)
        ways[faster] = eager[faster]
        ways[f"{faster}, compiled"] = pytorch(*shared, faster == "bf16", True)
    speeds = {way: rows / seconds for way, seconds in median_seconds(ways).items()}
    return speeds.pop("bouton"), speeds if peer is None else peer, work


def main(arguments):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(NETWORKS))
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument(
        "--peer-times", type=Path, help="keep PyTorch's speeds here, and reuse them"
    )
    parser.add_argument("--alone", action="store_true", help="do not run PyTorch")
    options = parser.parse_args(arguments)
    kept = options.peer_times
    peers, ratios = json.loads(kept.read_text()) if kept and kept.exists() else {}, []
    header = (
        "Network",
        "MFLOP an image",
        "Images a second",
        "GFLOP/s",
        "PyTorch",
        "Its way",
        "Ratio",
    )
    print_row(*header, header=True)
    for name in options.names:
        key = f"{name} on {options.threads}"
        speed, peer, work = race(
            name, options.threads, peers.get(key, {} if options.alone else None)
        )
        cells = [name, f"{work / 1e6:,.0f}", f"{speed:,.0f}", f"{speed * work / 1e9:,.0f}"]
        if peer:
            peers[key], way = peer, max(peer, key=peer.get)
            ratios.append(speed / peer[way])
            cells += [f"{peer[way]:,.0f}", way, f"{ratios[-1]:.2f}"]
            if kept:
                kept.write_text(json.dumps(peers))
        print_row(*cells)
    if ratios:
        print(f"Geometric mean {geometric_mean(ratios):.2f}, least {min(ratios):.2f}")
