"""Data sets that come split, and numbers as the target."""

import numpy as np
import pytest
from naive_transformer import write_backbone

import bouton

QUICK = {"epochs": 3, "members": 1}


def test_val_validates_and_test_is_left_alone(digits, write_folder, caplog):
    splits = ["Train"] * 100 + ["val"] * 60 + ["test"] * 10
    folder = write_folder(digits[0][:170], map("{}/{}".format, splits, digits[1][:170]))
    model = bouton.train(folder, **QUICK)
    assert (model.summary.rows, model.summary.held_out.rows) == (100, 60)
    assert model.summary.validation.source == str(folder / "val")
    assert model.classes == list("0123456789")
    assert "not on 'test'" in caplog.text
    given = digits[0][200:270], digits[1][200:270].astype(str)
    assert bouton.train(folder, validation=given, **QUICK).summary.held_out.rows == 70
    with pytest.raises(bouton.InputError, match="splits of a data set"):
        model.evaluate(folder)


def test_train_may_be_a_class(digits, write_folder):
    folder = write_folder(digits[0][:30], ["train", "bus", "car"] * 10)
    assert bouton.train(folder, **QUICK).classes == ["bus", "car", "train"]


def bars(count, seed):
    """Noisy bars, and their lengths."""
    rng = np.random.default_rng(seed)
    lengths = rng.uniform(2, 14, count)
    ink = (lengths[:, None, None] - np.arange(16)).clip(0, 1)
    return (200 * ink + rng.integers(50, size=(count, 16, 16))).astype(np.uint8), lengths


@pytest.mark.parametrize("pretrained", [False, True])
def test_fractions_are_predicted_as_numbers_with_ranges(tmp_path, pretrained):
    pytest.importorskip("onnxruntime")
    options = {"pretrained": write_backbone(tmp_path / "tiny"), "size": 16} if pretrained else {}
    (images, lengths), (new, truth) = bars(300, 0), bars(200, 1)
    bouton.train(images, "length", labels=lengths, epochs=30, **options).save(tmp_path / "model")
    model = bouton.load(tmp_path / "model")
    assert np.abs(model.predict(new) - truth).mean() < 0.7
    low, high = model.predict_range(new, 0.8)
    assert 0.7 < np.mean((low <= truth) & (truth <= high)) < 0.97
    assert model.evaluate(new, labels=truth).scores["r2"] > 0.9
    assert [own["name"] for own in model.to_onnx(tmp_path / "onnx").outputs][-1] == "range_high"


def test_subfolders_may_name_numbers(write_folder):
    images, lengths = bars(120, 0)
    splits = ["train"] * 80 + ["val"] * 40
    folder = write_folder(images, map("{}/{:.0f}".format, splits, lengths))
    model = bouton.train(folder, task="regression", epochs=40, members=1)
    assert model.scores["r2"] == pytest.approx(model.evaluate(folder / "val").scores["r2"])
    assert model.scores["r2"] > 0.8
