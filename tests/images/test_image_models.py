import json
import shutil
import signal
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from PIL import Image, ImageDraw

import bouton
from bouton import InputError
from bouton.cli.main import main
from bouton.core.notices import BoutonWarning
from bouton.files.model_file import write_model_file
from bouton.model.evaluation import predict_labelled

QUICK = {"epochs": 2, "members": 1}


def test_dense_networks_read_other_writers_digits_better_with_warps(digits):
    images, labels = digits
    accuracy = [
        bouton.train(images[:1200], labels=labels[:1200], warp=warp, hidden="128,128")
        .evaluate(images[1200:], labels=labels[1200:])
        .scores["accuracy"]
        for warp in (None, 0)
    ]
    assert accuracy[0] > 0.96
    assert accuracy[0] > accuracy[1] + 0.01


def test_three_dozen_drawings_of_mixed_sizes_teach_three_shapes(tmp_path):
    rng = np.random.default_rng(0)
    for part, count in ("few", 12), ("new", 20):
        for shape in "disc", "square", "wedge":
            (tmp_path / part / shape).mkdir(parents=True)
            for number in range(count):
                side = int(rng.integers(40, 90))
                image = Image.new("RGB", (side, side), "white")
                x, y, reach = side * rng.uniform([0.44, 0.44, 0.28], [0.56, 0.56, 0.4])
                corners = {"disc": 40, "square": 4, "wedge": 3}[shape]
                ink = tuple(rng.integers(0, 140, 3).tolist())
                ImageDraw.Draw(image).regular_polygon((x, y, reach), corners, fill=ink)
                image.save(tmp_path / part / shape / f"{number}.{'png' if number % 2 else 'JPG'}")
    model = bouton.train(tmp_path / "few", size=16, members=2)
    assert model.intake.shape == (16, 16, 3)
    assert model.classes == ["disc", "square", "wedge"]
    assert model.evaluate(tmp_path / "new").scores["accuracy"] >= 0.95


def test_a_folder_idx_files_and_an_array_give_the_same_model(digits, write_folder, write_idx):
    order = np.argsort(digits[1][:100], kind="stable")
    images, labels = digits[0][order], digits[1][order]
    beside = write_idx("a-labels-idx1-ubyte", labels)
    models = [
        bouton.train(images, labels=labels, threads=1, **QUICK),
        bouton.train(write_folder(images, labels), threads=2, **QUICK),
        bouton.train(write_idx("a-images-idx3-ubyte.gz", images), **QUICK),
        bouton.train(write_idx("other", images), labels=beside, **QUICK),
    ]
    first, *others = (model.predict_proba(images) for model in models)
    assert all((first == other).all() for other in others)
    assert (
        first != bouton.train(images, labels=labels, seed=1, **QUICK).predict_proba(images)
    ).any()


def test_the_classic_large_network_trains(digits):
    images, labels = digits
    options = {"size": 50, "hidden": "1700,1700,1700", "members": 1, "epochs": 2, "batch_size": 32}
    model = bouton.train(images[:320], labels=labels[:320], **options)
    assert model.summary.layers == [2500, 1700, 1700, 1700, 10]
    assert model.summary.parameters == 10_052_110
    assert model.scores["accuracy"] > 0.6


def test_one_image_is_answered_alike_in_every_form(digit_model, digits, tmp_path):
    image = digits[0][700]
    Image.fromarray(image).save(file := tmp_path / "a.png")
    digit_model.save(tmp_path / "m.bouton")
    expected, loaded = digit_model.predict_proba(image[None]), bouton.load(tmp_path / "m.bouton")
    forms = file, [str(file)], tmp_path, Image.open(file), image, image.tolist(), image.ravel()
    for form in *forms, image.reshape(1, 64), np.dstack([image] * 3), image.astype(float):
        np.testing.assert_allclose(loaded.predict_proba(form), expected, atol=1e-5)
    assert loaded.summary == digit_model.summary


def test_a_plain_folder_is_answered_in_the_order_of_its_names(digit_model, digits, write_folder):
    folder = write_folder(digits[0][:12], ["all"] * 12) / "all"
    answers = digit_model.predict_table(folder)
    assert answers.columns[:3] == ["file", "predicted_label", "probability_0"]
    assert answers["file"].to_list() == [str(folder / f"{n}.png") for n in range(12)]
    assert answers["predicted_label"].to_list() == digit_model.predict(digits[0][:12]).tolist()


def test_subfolders_name_classes_that_were_numbers(digit_model, digits, write_folder):
    images, labels = digits[0][700:760], digits[1][700:760]
    right = np.mean(digit_model.predict(images) == labels)
    assert right > 0.8
    assert digit_model.evaluate(write_folder(images, labels)).scores["accuracy"] == right


def test_classes_keep_the_spelling_of_their_subfolders(digits, write_folder, tmp_path):
    names = ["007", "7", "NA", "none", "yes", "é $a_b$"]
    (tmp_path / "x").touch()
    if not (tmp_path / "X").exists():
        names += ["A", "a"]
    folder = write_folder(digits[0][: 3 * len(names)], names * 3)
    model = bouton.train(folder, **QUICK)
    assert model.classes == sorted(names)
    shares = [part["share"] for part in model.evaluate(folder).parts.values()]
    assert shares == pytest.approx([1 / len(names)] * len(names))


def test_stray_files_are_passed_over(digits, write_folder, caplog):
    folder = write_folder(digits[0][:20], "ab" * 10)
    hidden = ".DS_Store", "a/._0.png", "a/Thumbs.db", ".git/x.png", "__MACOSX/a/0.png"
    for name in *hidden, "b/notes.txt", "cover.png", "c/.keep":
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("not an image")
    model = bouton.train(folder, **QUICK)
    assert (model.summary.rows, model.classes) == (20, ["a", "b"])
    assert all(name in caplog.text for name in ("'b/notes.txt'", "'cover.png'", "'c'"))
    assert not any(name in caplog.text for name in hidden)


def test_copies_of_an_image_do_not_flatter_the_score():
    rng = np.random.default_rng(0)
    noise, labels = rng.integers(0, 256, (80, 6, 6), np.uint8), rng.integers(0, 2, 80)
    model = bouton.train(np.tile(noise, (4, 1, 1)), labels=np.tile(labels, 4), epochs=20, warp=0)
    assert model.scores["accuracy"] < 0.7
    assert np.mean(model.predict(noise) == labels) > 0.9


def test_a_class_weight_draws_answers_to_its_class(digits):
    images, labels, unseen = digits[0][:300], digits[1][:300], digits[0][1000:]
    plain, drawn = (
        bouton.train(images, labels=labels, class_weight=weight, **QUICK).predict_proba(unseen)
        for weight in (None, "8=30")
    )
    assert drawn[:, 8].mean() > 1.3 * plain[:, 8].mean()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda image: image / 255, "run from 0 to 1, but this model takes 0 as black and 255"),
        (lambda image: image * 257.0, "Scale them alike"),
        (lambda image: 255 - image // 4, "Far lighter than any image in training: 20 images"),
    ],
)
def test_images_unlike_those_of_training_draw_a_warning(digit_model, digits, change, message):
    with pytest.warns(BoutonWarning, match=message):
        digit_model.predict(change(digits[0][:20]))


@pytest.mark.parametrize(
    ("classes", "inside", "message"),
    [
        ("aaaa", "", "of one class, 'a'"),
        ("abab", "a", "no subfolders of images"),
        ("abab", "a/0.png", "classes of .* are not known"),
        (
            ["val/a", "val/b", "test/a", "test/b"],
            "",
            r"splits of a data set .* such as .*test,",
        ),
    ],
)
def test_a_wrong_folder_is_explained(digits, write_folder, classes, inside, message):
    with pytest.raises(InputError, match=message):
        bouton.train(write_folder(digits[0][:4], classes) / inside)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labels": None}, "classes of the array are not known"),
        ({"labels": [0, 1]}, r"4 images in the array, but the shape of labels is \(2,\)"),
        ({"labels": [0, 1, None, 1]}, "Image 2 has no label"),
        ({"labels": [0.5, 1, np.inf, 1]}, "finite|no label"),
        ({"labels": list("abab"), "task": "regression"}, "must be a finite one"),
        ({"task": "multilabel"}, "task cannot be"),
        ({"pretrained": False}, "pretrained must be"),
        ({"pretrained": "any/name", "warp": 1}, "Leave out --warp"),
        ({"target": np.arange(4)}, "classes as labels="),
        ({"size": 0}, "size must be"),
        ({"size": "big"}, "size must be"),
        ({"size": 5000}, "at most 256"),
        ({"warp": -1}, "warp must be"),
        ({"batch_size": 0}, "batch_size"),
        ({"wrap": 1}, "Did you mean 'warp'"),
        ({"ignore": "x"}, r"ignore \(--ignore\) is for tables"),
        ({"data": np.full((4, 3, 3), np.nan)}, "in image 0, has a pixel that is NaN"),
        ({"data": np.zeros((4, 7, 7, 7))}, r"shape \(4, 7, 7, 7\)"),
        ({"data": np.zeros((0, 7, 7))}, "no images"),
        ({"data": np.zeros((4, 9)), "size": 3}, "is for images, and no column of this table"),
    ],
)
def test_a_wrong_input_is_explained(digits, options, message):
    with pytest.raises(InputError, match=message):
        bouton.train(**{"data": digits[0][:4], "labels": [0, 1, 0, 1]} | options)


def test_effort_sets_the_length_of_training(digits):
    images, labels = digits[0][:200], digits[1][:200]
    low, high = (
        bouton.train(images, labels=labels, effort=effort, hidden="none", members=1).summary.epochs
        for effort in ("low", "high")
    )
    assert high == pytest.approx(6 * low, rel=0.05)


def test_blank_images_give_the_usual_answer():
    model = bouton.train(np.zeros((20, 4, 4)), labels=["a"] * 15 + ["b"] * 5, **QUICK)
    assert model.predict_proba(np.zeros((4, 4)))[0] == pytest.approx([0.75, 0.25], abs=0.05)


@pytest.mark.parametrize("shape", [[9, 9, 1], [-8, -8, 1], [8, 4, 2]])
def test_a_model_file_cannot_lie_about_its_shape(digit_model, tmp_path, shape):
    saved = digit_model.to_saved()
    saved.facts["intake"]["shape"] = shape
    write_model_file(tmp_path / "m.bouton", saved)
    with pytest.raises(InputError):
        bouton.load(tmp_path / "m.bouton")


def test_ctrl_c_leaves_a_model(digits):
    def interrupt(share):
        if share:
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(bouton.Interrupted) as caught:
        bouton.train(digits[0], labels=digits[1], epochs=10**5, members=1, progress=interrupt)
    assert caught.value.result.predict(digits[0][:3]).shape == (3,)


def test_the_command_line_trains_answers_and_scores(
    digits, write_folder, write_idx, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    images, labels = digits[0][:100], digits[1][:100]
    write_folder(images, labels), write_idx("x", images), write_idx("y", labels)
    assert main(["train", "pictures/", "--target", "digit", "--size", "10", "--epochs", "20"]) == 0
    assert "from 100 images of pictures" in capsys.readouterr().out
    assert main(["predict", "pictures.bouton", "x", "-o", "answers.csv"]) == 0
    right = (pl.read_csv("answers.csv")["predicted_digit"] == labels).mean()
    assert main(["evaluate", "pictures.bouton", "x", "--labels", "y", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["scores"]["accuracy"] == right > 0.8
    shutil.copy("y", "pictures/3/broken.jpg")
    assert main(["train", "pictures"]) == 2
    assert "broken.jpg" in capsys.readouterr().err


def test_images_need_neither_the_table_encoder_nor_scikit_learn():
    script = """
import sys, numpy as np, bouton
from numba.core.dispatcher import Dispatcher
from bouton.preprocessing.kernels import encode
images = np.random.default_rng(0).random((20, 4, 4))
bouton.train(images, labels=[0, 1] * 10, epochs=1).predict(images)
kernels = [item for item in vars(encode).values() if isinstance(item, Dispatcher)]
assert kernels and not any(kernel.signatures for kernel in kernels)
assert "sklearn" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_mnist_is_learned_by_one_network_that_holds_out_a_twentieth(shared):
    folder = shared / "data/digits"
    model = bouton.train(folder / "train-images-idx3-ubyte.gz", epochs=2, hidden=128)
    assert model.summary.members == 1
    assert 3000 <= model.summary.held_out.rows < 3030  # Near copies are held out together.
    assert model.evaluate(folder / "t10k-images-idx3-ubyte.gz").scores["accuracy"] > 0.95


@pytest.mark.parametrize("classes", [["01", "1"], ["A", "a", "null"], [False, True], [3, 7]])
def test_labels_beside_images_keep_their_spelling_and_type(digits, classes):
    images, labels = digits[0][:24], [classes[n % len(classes)] for n in range(24)]
    model = bouton.train(images, labels=labels, hidden=4, **QUICK)
    assert [(type(c), c) for c in model.classes] == [(type(c), c) for c in classes]
    truth = predict_labelled(model, images, labels=labels).y
    assert truth.tolist() == [classes.index(label) for label in labels]


def test_a_row_of_a_table_is_no_image(digit_model):
    with pytest.raises(InputError, match="pixels as numbers"):
        digit_model.predict({"area": 80})
