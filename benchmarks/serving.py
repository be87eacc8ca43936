"""Prediction beside ONNX Runtime and CatBoost; start-up, peak memory and the processor's peak.

./dev bench serving [predict|row|start|memory|peak ...]
"""

import os
import subprocess
import sys
import tempfile
import timeit
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from time import perf_counter

import numpy as np

from benchmarks.common import SHARED, print_row

CREDIT = SHARED / "data" / "tables" / "credit_g.csv.gz"
CHUNKS = 2048, 8192, 200_000
CATBOOST_SCRIPT = """
import sys, catboost, pandas
x = pandas.read_csv(sys.argv[1])
y, text = x.pop("class"), list(x.select_dtypes(exclude="number"))
model = catboost.CatBoostClassifier(cat_features=text, verbose=0, allow_writing_files=False)
model.fit(x, y).save_model("credit.cbm")
"""
MEMORY_SCRIPT = """
import sys
from benchmarks import training as t
from benchmarks.common import peak_megabytes
work = t.WORKLOADS["large"]
if sys.argv[1] == "bouton":
    epoch, _ = t.ours(work, *t.synthetic_data(work), 2, "auto")
else:
    epoch, _ = t.pytorch(work, *t.synthetic_data(work), 2, sys.argv[1] == "bf16", low_memory=True)
epoch()
print(peak_megabytes())
"""


def best_seconds(call, number):
    call()
    return min(timeit.repeat(call, number=number, repeat=9)) / number


def compare(what, unit, scale, own, peer):
    print_row(
        what, f"{own * scale:,.2f} {unit}", f"{peer * scale:,.2f} {unit}", f"{peer / own:.2f}"
    )


def onnx_session(network, threads=0):
    import onnxruntime
    from onnx import TensorProto, helper, numpy_helper

    nodes, last = [], "x"
    for layer, activation in enumerate(network.architecture.activations, start=1):
        nodes.append(
            helper.make_node(
                "Gemm", [last, f"weights.{layer}", f"biases.{layer}"], [f"sums{layer}"]
            )
        )
        nodes.append(
            helper.make_node(activation.capitalize(), [f"sums{layer}"], [last := f"y{layer}"])
        )
    ends = [
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, size])]
        for name, size in [("x", 20), (last, 2)]
    ]
    arrays = [numpy_helper.from_array(array, name) for name, array in network.parameters.items()]
    graph = helper.make_graph(nodes, "network", *ends, arrays)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def predict():
    import bouton

    network = bouton.Network([20, 64, 64, 2], output="softmax", seed=0)
    x = np.random.default_rng(0).standard_normal((200_000, 20), np.float32)
    # Ours goes first, as ONNX Runtime's threads spin on after a call.
    one = x[:1]
    own = (
        best_seconds(lambda: network.predict(one), 2000),
        best_seconds(lambda: network.predict(x), 1),
    )
    session = onnx_session(network)
    np.testing.assert_allclose(session.run(None, {"x": x})[0], network.predict(x), atol=1e-5)

    def in_chunks(session, size, each=map):
        chunks = (x[start : start + size] for start in range(0, len(x), size))
        return np.concatenate(list(each(lambda rows: session.run(None, {"x": rows})[0], chunks)))

    peer = best_seconds(lambda: session.run(None, {"x": one}), 2000)
    compare("One row, 20-64-64-2; ONNX Runtime", "µs", 1e6, own[0], peer)
    peer = min(best_seconds(partial(in_chunks, session, size), 1) for size in CHUNKS)
    compare("200,000 rows; ONNX Runtime, whole or in chunks", "ms", 1e3, own[1], peer)
    session = onnx_session(network, threads=1)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        peer = min(best_seconds(partial(in_chunks, session, size, pool.map), 1) for size in CHUNKS)
    compare("200,000 rows; ONNX Runtime, chunks on a pool of threads", "ms", 1e3, own[1], peer)


def row():
    import catboost

    import bouton

    table = bouton.read_table(CREDIT)
    model, features = bouton.train(table, "class"), table.drop("class")
    text = [place for place, dtype in enumerate(features.dtypes) if not dtype.is_numeric()]
    peer = catboost.CatBoostClassifier(cat_features=text, verbose=0, allow_writing_files=False)
    peer.fit([list(cells) for cells in features.rows()], table["class"].to_list())
    named, cells = features.row(0, named=True), list(features.row(0))
    own = best_seconds(lambda: model.predict_proba(named), 200)
    theirs = best_seconds(lambda: peer.predict_proba(cells, thread_count=1), 200)
    compare("One raw row of credit_g; CatBoost", "µs", 1e6, own, theirs)


def start():
    """Medians of whole processes, taking turns."""
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    train = "-m", "bouton", "train", CREDIT, "--target", "class", "-o", "credit.bouton"

    def seconds(folder, *words):
        started, command = perf_counter(), [sys.executable, *words]
        settings = environment | {"BOUTON_CACHE_DIR": folder}
        subprocess.run(command, cwd=folder, env=settings, check=True, capture_output=True)
        return perf_counter() - started

    def turn():
        with tempfile.TemporaryDirectory() as folder:
            runs = train, train, (*train, "--families", "network"), ("-c", CATBOOST_SCRIPT, CREDIT)
            return [seconds(folder, *words) for words in runs]

    names = "The first `bouton train` on credit_g", "A later one", "With `--families network`"
    *own, peer = np.median([turn() for _ in range(3)], axis=0)
    for name, taken in zip(names, own, strict=True):
        compare(f"{name}; a pandas and CatBoost script", "s", 1, taken, peer)


def memory():
    # The first run may have to compile.
    _, own, fastest, leanest = (
        float(subprocess.check_output([sys.executable, "-c", MEMORY_SCRIPT, who]))
        for who in ("bouton", "bouton", "bf16", "float32")
    )
    compare("Peak memory of training the large network; PyTorch in bf16", "MB", 1, own, fastest)
    compare("The same; PyTorch in float32, which is slower", "MB", 1, own, leanest)


def peak():
    """What one core reaches on a product that stays in its nearest cache."""
    from numba import njit

    from bouton.compute.gemm import PANEL, Matrix, Prefetch, Quantized, matmul
    from bouton.compute.memory import address, aligned_zeros
    from bouton.compute.processor import HAS_BF16, HAS_INT16

    @njit
    def repeat(at, right, bf16):
        out, left = Matrix(at, PANEL), Matrix(at + 1024, 144)
        for _ in range(10_000):
            matmul(out, left, 1, right, 6, PANEL, 128, False, bf16, Prefetch(at, 0, 0, 0))

    cells = aligned_zeros(2048 + 128 * PANEL)
    at = address(cells)
    for name in ["float32"] + ["bf16"] * HAS_BF16 + ["int16"] * HAS_INT16:
        right = (
            Quantized(at + 2048, PANEL, at + 512) if name == "int16" else Matrix(at + 2048, PANEL)
        )
        seconds = best_seconds(partial(repeat, at, right, int(name == "bf16")), 1)
        flops = 10_000 * 2 * 6 * PANEL * 128 * (1 if name == "float32" else 2)
        print_row(f"One core's peak in {name}", f"{flops / seconds / 1e9:.0f} GFLOP/s", "", "")


def main(arguments):
    parts = {part.__name__: part for part in (predict, row, start, memory, peak)}
    print_row("What; peer", "bouton", "Peer", "Ratio", header=True)
    for name in arguments or parts:
        parts[name]()
