import re

import numpy as np
import pytest
from scipy.ndimage import binary_erosion
from shells import arguments_from

import bouton
from bouton.cli.demos.letter_t import _features
from bouton.cli.main import main


@pytest.fixture
def demo(tmp_path, capsys, few_frames):
    def run(name):
        assert main(["demo", name, "-o", str(tmp_path), "--threads", "1"]) == 0
        out, err = capsys.readouterr()
        assert "Warning" not in err
        assert err.count("Wrote the report") <= 1
        assert "<svg" in (tmp_path / f"{name}.html").read_text(encoding="utf-8")
        assert (tmp_path / f"{name}-learning.gif").exists()
        for command in re.findall(r"^Try: (bouton .*)", out, re.MULTILINE):
            assert main(arguments_from(command)) == 0
        return " ".join(out.split())

    return run


def test_xor_fails_with_one_neuron_and_is_learned_with_a_hidden_layer(demo, tmp_path):
    shown = demo("xor")
    assert re.search("get [23] of the 4 rows right", shown)
    for name in "xor-by-hand", "xor-learned":
        outputs = bouton.load(tmp_path / f"{name}.bouton").predict([[0, 0], [0, 1], [1, 0], [1, 1]])
        assert outputs.ravel() == pytest.approx([0, 1, 1, 0], abs=0.1)


def test_the_letter_t_is_learned(demo):
    shown = demo("letter-t")
    assert float(re.search(r"right on ([\d.]+)%", shown)[1]) > 95


def test_the_hand_set_neurons_find_edges_and_corners():
    image, edges, corners = _features().blocks[1].draw.args[0].astype(bool)
    assert (edges == image & ~binary_erosion(image, np.ones((3, 3)))).all()
    # The T has six outer corners and the square has four.
    assert (corners.sum(), (corners & edges).sum()) == (10, 10)


def test_digits_are_read(demo):
    shown = demo("digits")
    assert float(re.search(r"digits-test: Accuracy ([\d.]+)%", shown)[1]) > 95
    assert "Accuracy after damage" in shown
