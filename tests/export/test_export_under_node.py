"""The files, run from JavaScript. `npm ci --prefix tests/export/node` installs the runtime."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from examples import QUICK, reviews

import bouton

PACKAGE = Path(__file__).parent / "node"
PAGE = Path(__file__).parents[2] / "docs" / "onnx.md"


@pytest.fixture
def node(tmp_path):
    if not (shutil.which("node") and (PACKAGE / "node_modules").is_dir()):
        missing = pytest.fail if os.environ.get("BOUTON_REQUIRE_NODE") else pytest.skip
        missing("this needs Node, and `npm ci --prefix tests/export/node`")
    (tmp_path / "node_modules").symlink_to(PACKAGE / "node_modules")

    def run(script, *arguments):
        (tmp_path / "script.mjs").write_text(script, "utf-8")
        # Optimising the whole runtime would take Node far longer than these few rows do.
        command = ["node", "--liftoff-only", "script.mjs", *arguments]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")
        assert done.returncode == 0, done.stderr[-2000:]
        return done.stdout

    return run


@pytest.mark.filterwarnings("ignore::bouton.core.notices.BoutonWarning")
def test_node_gives_the_answers_in_each_kind_of_contract(node, tmp_path, visits, visits_model):
    zoned = visits.with_columns(pl.col("arrived").dt.convert_time_zone("Europe/Berlin"))
    images = np.random.default_rng(0).integers(0, 256, (40, 6, 6, 3), np.uint8)
    brief = QUICK | {"epochs": 3}
    models = [
        visits_model,
        bouton.train(visits, "member", families="trees", effort="low", threads=1),
        bouton.train(zoned, "town", **brief),
        bouton.train(reviews(), "stars", effort="low", threads=1),
        bouton.train(visits, "member", classic=True, epochs=3),
        bouton.train(images, labels=np.arange(40) % 2, epochs=2, members=1, threads=1),
        bouton.Network([4, 6, 3], "step", "tanh", seed=0),
    ]
    paths = [model.to_onnx(tmp_path / f"{n}.onnx").output for n, model in enumerate(models)]
    answers = json.loads(node((PACKAGE / "replay.mjs").read_text(), *paths))
    for path, found in zip(paths, answers, strict=True):
        contract = json.loads(Path(f"{path}.json").read_text("utf-8"))
        for port in contract["outputs"]:
            expected = np.ravel([row["outputs"][port["name"]] for row in contract["examples"]])
            if "tolerance" in port:
                np.testing.assert_allclose(found[port["name"]], expected, 0, port["tolerance"][0])
            else:
                assert found[port["name"]] == expected.tolist()


def test_the_manuals_javascript_prints_what_its_python_does(node, tmp_path, monkeypatch, capsys):
    def blocks(language):
        return re.findall(rf"^```{language}\n(.*?)^```", PAGE.read_text("utf-8"), re.S | re.M)

    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks("python")), {})
    (script,) = blocks("js")
    assert node(script).lower().split() == capsys.readouterr().out.lower().split()
