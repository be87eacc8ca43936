"""Tables with a column of image paths, beside other columns or alone."""

import pickle
import shutil

import naive_transformer
import numpy as np
import pandas as pd
import polars as pl
import pytest
from PIL import Image
from sklearn.decomposition import PCA

import bouton
from bouton import InputError
from bouton.cli.main import main
from bouton.core.notices import BoutonWarning

QUICK = {"epochs": 20, "members": 1, "hidden": [8]}
TRAINING = 160


@pytest.fixture(scope="module")
def pictures():
    """Noise that is redder or bluer."""
    rng, is_blue = np.random.default_rng(0), np.arange(200) % 2
    images = rng.integers(150, size=(200, 16, 16, 3)) + 80 * np.eye(3)[2 * is_blue, None, None]
    return images.astype(np.uint8)


@pytest.fixture(scope="module")
def rows():
    """The price is the area, and 10 more for a blue one."""
    area, is_blue = np.random.default_rng(1).uniform(0, 10, 200).round(2), np.arange(200) % 2
    paths = [f"shots/secret{number}.png" for number in range(200)]
    colour = np.array(["red", "blue"])[is_blue]
    price = area + 10 * is_blue
    return pl.DataFrame({"photo": paths, "area": area, "price": price, "colour": colour})


@pytest.fixture(scope="module")
def folder(pictures, rows, tmp_path_factory):
    ((folder := tmp_path_factory.mktemp("private")) / "shots").mkdir()
    for image, path in zip(pictures, rows["photo"], strict=True):
        Image.fromarray(image).save(folder / path)
    rows[:TRAINING].drop("colour").write_csv(folder / "prices.csv")
    rows[:TRAINING].select("photo", "colour").write_csv(folder / "colours.csv")
    rows[TRAINING:].write_csv(folder / "new.csv")
    return folder


@pytest.fixture(scope="module")
def mixed(folder, backbone):
    options = {"pretrained": backbone, "size": 16, "effort": "low"}
    return bouton.train(folder / "prices.csv", "price", **options)


@pytest.fixture(scope="module")
def alone(folder, backbone):
    return bouton.train(folder / "colours.csv", "colour", pretrained=backbone, size=16, **QUICK)


@pytest.fixture(params=["mixed", "alone"])
def model(request):
    return request.getfixturevalue(request.param)


def test_both_the_image_and_the_other_columns_are_learned_from(mixed, folder):
    assert mixed.evaluate(folder / "new.csv").scores["r2"] > 0.9  # Either alone explains 0.75.
    assert list(mixed.importance) == ["photo", "area"]
    assert "as 24 features of tiny" in mixed.summary.columns["photo"]


def test_the_components_are_the_principal_ones_of_a_naive_transformer(mixed, pictures, backbone):
    features = np.array([naive_transformer.features(backbone, own) for own in pictures[:TRAINING]])
    deviations = features.std(axis=0)
    scaled = features / np.maximum(deviations, deviations.mean()) / 24**0.5
    encoder = mixed.intake.encoding.columns[0]
    found = encoder.components(pl.Series(features.astype("f4")))[:3].T
    np.testing.assert_allclose(abs(found), abs(PCA(3).fit_transform(scaled)), atol=1e-3)


def test_images_that_say_nothing_do_not_raise_the_score(folder, rows):
    """With 768 features for 200 rows, a ridge that saw a row's target would fit it exactly."""
    noise = rows.select("photo", "area", y=np.random.default_rng(2).normal(size=200))
    assert bouton.train(noise, "y", image_root=folder, **QUICK).scores["r2"] < 0.05


def test_alone_they_give_the_model_of_the_images_themselves(alone, folder, rows, backbone):
    paths = [folder / path for path in rows["photo"]]
    options = {"labels": rows["colour"][:TRAINING], "pretrained": backbone, "size": 16}
    expected = bouton.train(paths[:TRAINING], **options, **QUICK).predict_proba(paths[TRAINING:])
    for data in folder / "new.csv", paths[TRAINING:]:
        np.testing.assert_array_equal(alone.predict_proba(data), expected)
    table = alone.predict_table(folder / "new.csv")
    assert table["photo"].equals(rows["photo"][TRAINING:])
    assert (table["predicted_colour"] == table["colour"]).mean() > 0.9


def test_a_contribution_is_what_the_image_adds(mixed, folder, rows):
    explained, new = mixed.explain(folder / "new.csv"), rows[TRAINING:]
    np.testing.assert_allclose(explained.sum_horizontal(), mixed.predict(folder / "new.csv"), 1e-5)
    assert np.abs(explained["photo"] - (new["price"] - new["area"] - 5)).mean() < 1.5


def test_a_saved_model_holds_no_path_and_follows_the_table(model, folder, tmp_path):
    expected = model.predict_outputs(folder / "new.csv")
    model.save(tmp_path / "model.bouton")
    assert b"secret" not in (tmp_path / "model.bouton").read_bytes()
    moved = shutil.copytree(folder, tmp_path / "moved", copy_function=shutil.copy) / "new.csv"
    for copy in bouton.load(tmp_path / "model.bouton"), pickle.loads(pickle.dumps(model)):
        np.testing.assert_array_equal(copy.predict_outputs(moved), expected)


def test_images_that_recur_in_many_rows_cannot_be_rebuilt_from_the_model(folder, rows, pictures):
    table = rows.select("area", "price", photo=rows["photo"].gather(np.arange(200) % 8))
    trained = bouton.train(table, "price", image_root=folder, **QUICK)
    (encoder,) = (own for own in trained.intake.encoders if own.name == "photo")
    features = pictures[:8].transpose(0, 3, 1, 2).reshape(8, -1) / 255
    centred = (features - encoder.means) * encoder.scales
    coordinates = np.linalg.lstsq(encoder.directions.T.astype(float), centred.T)[0]
    left = centred - coordinates.T @ encoder.directions
    assert np.linalg.norm(left) > 0.3 * np.linalg.norm(centred)


def test_the_root_is_not_saved(folder, rows, tmp_path):
    for columns in ["photo", "price"], ["photo", "area", "price"]:
        trained = bouton.train(rows[columns], "price", image_root=folder, **QUICK)
        trained.save(tmp_path / "model.bouton")
        assert b"private" not in (tmp_path / "model.bouton").read_bytes()


def test_every_spelling_of_a_path_finds_the_same_image(model, folder, rows, tmp_path, monkeypatch):
    expected, new = model.predict_outputs(folder / "new.csv"), rows[TRAINING:]
    photo = pl.col("photo")
    for spelled in (
        photo.str.replace("/", "\\"),
        " ./" + photo + " ",
        f"{folder}/" + photo,
        photo.str.strip_prefix("shots/"),
        photo.str.strip_suffix(".png"),
    ):
        new.with_columns(photo=spelled).write_csv(folder / "spelled.csv")
        np.testing.assert_array_equal(model.predict_outputs(folder / "spelled.csv"), expected)
    new.write_parquet(tmp_path / "elsewhere.parquet")
    for data in new, pd.DataFrame(new.to_dict(as_series=False)), tmp_path / "elsewhere.parquet":
        np.testing.assert_array_equal(model.predict_outputs(data, image_root=folder), expected)
    monkeypatch.chdir(folder)
    np.testing.assert_allclose(model.predict_outputs(new.row(0, named=True)), expected[:1], 1e-5)


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("shots/gone.png", "names no image file in 1 row: first row 2, with 'shots/gone.png'"),
        ("https://example.org/a.png", "Nothing is downloaded"),
        ("../outside.png", "outside --image-root"),
        ("broken.png", "broken.png is not a PNG"),
    ],
)
def test_a_file_that_cannot_be_read_is_named(model, folder, rows, cell, message):
    (folder / "broken.png").write_text("cut short")
    shutil.copy(folder / rows["photo"][0], folder.parent / "outside.png")
    bad = rows.with_columns(rows["photo"].clone().scatter(1, cell))
    with pytest.raises(InputError, match=message):
        model.predict(bad, image_root=folder)
    with pytest.raises(InputError, match=message):
        bouton.train(bad.drop("colour"), "price", image_root=folder)


def test_an_empty_cell_is_a_missing_image(mixed, alone, folder, rows, caplog):
    gaps = rows.with_columns(rows["photo"].clone().scatter([0, 1], None))
    with pytest.warns(BoutonWarning, match="photo"):
        found = mixed.predict(gaps[:4], image_root=folder) - gaps["area"][:4].to_numpy()
    np.testing.assert_allclose(found, [5, 5, 0, 10], atol=3)
    with pytest.warns(BoutonWarning, match="no image in 2 rows"):
        assert len(set(alone.predict_proba(gaps[:4], image_root=folder)[:2, 0])) == 1
    assert (
        bouton.train(gaps.drop("colour"), "price", image_root=folder, **QUICK).summary.rows == 200
    )
    listed = bouton.train(gaps["photo", "colour"], "colour", image_root=folder, **QUICK)
    assert listed.summary.rows == 198
    assert "Left out 2 rows without an image" in caplog.text


def test_paths_whose_files_are_all_absent_are_left_out(rows, caplog):
    trained = bouton.train(rows.drop("colour"), "price", **QUICK)
    assert trained.summary.columns["photo"].startswith("left out")
    assert "--image-root" in caplog.text
    with pytest.raises(InputError, match="--image-root"):
        bouton.train(rows["photo", "colour"], "colour")


def test_the_table_s_name_chooses_between_folders_with_the_same_names(alone, folder, tmp_path):
    for name, number in ("train", 0), ("test", 1):
        (tmp_path / name).mkdir()
        shutil.copy(folder / f"shots/secret{number}.png", tmp_path / name / "1.png")
    for name in "train", "test", "other":
        (tmp_path / f"{name}.csv").write_text("photo\n1.png\n")
    assert [alone.predict(tmp_path / f"{n}.csv")[0] for n in ("train", "test")] == ["red", "blue"]
    with pytest.raises(InputError, match="Say which with --image-root"):
        alone.predict(tmp_path / "other.csv")
    shutil.rmtree(tmp_path / "test")
    with pytest.raises(InputError, match="may be other images"):
        alone.predict(tmp_path / "test.csv")


def test_an_accent_is_found_in_either_of_its_spellings(alone, folder, tmp_path):
    for number, name in enumerate(["caf\u00e9.png", "the\u0301.png"]):
        shutil.copy(folder / f"shots/secret{number}.png", tmp_path / name)
    table = {"photo": ["cafe\u0301.png", "th\u00e9.png"]}
    assert list(alone.predict(table, image_root=tmp_path)) == ["red", "blue"]


def test_a_first_row_that_names_an_image_is_no_header(rows, tmp_path):
    rows["photo", "colour"].write_csv(tmp_path / "bare.csv", include_header=False)
    assert bouton.read_table(tmp_path / "bare.csv").rows() == rows["photo", "colour"].rows()


def test_identifiers_are_images_if_the_user_says_so(pictures, rows, tmp_path):
    for number, image in enumerate(pictures[:60]):
        Image.fromarray(image).save(tmp_path / f"{number:03}.png")
    ids = pl.Series("id", [f"{number:03}" for number in range(60)])
    rows[:60].select(ids, "colour").write_csv(table := tmp_path / "labels.csv")
    trained = bouton.train(table, "colour", as_image="id", **QUICK)
    assert trained.evaluate(table).scores["accuracy"] > 0.9


@pytest.mark.parametrize("columns", [["photo", "y"], ["photo", "area", "y"]])
def test_rows_that_share_an_image_share_a_fold(folder, rows, columns):
    labels = np.random.default_rng(3).normal(size=50)
    repeated = pl.concat([rows[:50].with_columns(y=labels)] * 4).with_columns(rows["area"])
    trained = bouton.train(repeated[columns], "y", image_root=folder, epochs=30, hidden=[16])
    assert trained.scores["r2"] < 0.2


@pytest.mark.parametrize(("table", "target"), [("prices", "price"), ("colours", "colour")])
def test_a_validation_table_gives_the_scores(folder, table, target):
    trained = bouton.train(folder / f"{table}.csv", target, validation=folder / "new.csv", **QUICK)
    scores = trained.evaluate(folder / "new.csv").scores
    assert trained.scores == pytest.approx(scores, rel=1e-3, abs=1e-4)


def test_validation_rows_that_repeat_a_training_image_are_counted(folder, rows):
    """Neither a stock picture nor a missing one counts, and the other cells differ."""
    photos = [None, rows["photo"][0]] * 20 + rows["photo"][40:].to_list()
    table = rows.select("area", "price", photo=pl.Series(photos))
    later = pl.concat([table[:10], table[93:]]).with_columns(pl.col("area") + 0.001)
    with pytest.warns(BoutonWarning, match="In 7 of the 117 validation rows, 'photo' has an image"):
        bouton.train(table[:100], "price", validation=later, image_root=folder, **QUICK)


def test_images_are_never_called_stable(mixed, folder, rows):
    assert list(mixed.evaluate(folder / "new.csv").drift) == ["area"]
    with pytest.warns(BoutonWarning, match="missing|distributed"):
        assert mixed.evaluate(rows.with_columns(photo=None)).drift["photo"].level == "large"


def test_a_table_without_rows_has_no_predictions(model, folder, rows):
    of_pixels = bouton.train(folder / "colours.csv", "colour", epochs=1, members=1, mirror=False)
    assert len(model.predict(rows[:0])) == len(of_pixels.predict(rows[:0])) == 0


@pytest.mark.parametrize(
    "options", [{"time": "area"}, {"loss": "absolute"}, {"families": "linear"}, {"group": "lot"}]
)
def test_the_options_of_tables_apply(folder, rows, options):
    lots = rows.select("photo", "area", "price", lot=np.arange(200) // 4)
    trained = bouton.train(lots, "price", image_root=folder, effort="low", **options)
    assert np.abs(trained.predict(lots, image_root=folder) - lots["price"].to_numpy()).mean() < 2


def test_several_targets(folder, rows):
    tags = rows.select("photo", blue=pl.col("colour") == "blue", red=pl.col("colour") == "red")
    trained = bouton.train(tags, ["blue", "red"], image_root=folder, **QUICK)
    assert (trained.predict(tags, image_root=folder) == tags[:, 1:].to_numpy()).mean() > 0.9
    trained.evaluate(tags, image_root=folder)


def test_image_options_need_images(rows):
    with pytest.raises(InputError, match="no column of this table names any"):
        bouton.train(rows["area", "price"], "price", size=16)


def test_a_report_shows_the_worst_rows_images(model, folder, rows, tmp_path):
    wrong = rows[TRAINING:].with_columns(
        price=pl.col("price") + 50 * (pl.col("photo") == "shots/secret171.png"),
        colour=rows["colour"][TRAINING:].clone().scatter(11, "red"),
    )
    unlabelled = wrong[:1].with_columns(price=None, colour=None)
    pl.concat([unlabelled, wrong], how="vertical_relaxed").write_csv(folder / "wrong.csv")
    model.report(tmp_path / "page.html", folder / "wrong.csv")
    page = (tmp_path / "page.html").read_text("utf-8")
    assert page.split("secret")[1].startswith("171.png")


def test_only_a_model_of_the_images_alone_is_exported(mixed, alone, pictures, tmp_path):
    from bouton.export.runtime import open_session

    with pytest.raises(InputError, match="an ONNX graph cannot read"):
        mixed.to_onnx(tmp_path / "model.onnx")
    alone.to_onnx(tmp_path / "model.onnx")
    session = open_session((tmp_path / "model.onnx").read_bytes())
    found = session.run(["probabilities"], {"image": pictures[:5].astype("f4")})[0]
    np.testing.assert_allclose(found, alone.predict_proba(pictures[:5]), atol=1e-4)
    with pytest.raises(InputError, match="reads images in 'photo'"):
        bouton.optimize(mixed, maximize=True)


def test_an_estimator_takes_a_frame_with_paths(folder, rows, monkeypatch):
    monkeypatch.chdir(folder)
    x, y = pd.DataFrame(rows["photo", "area"].to_dict(as_series=False)), rows["price"].to_numpy()
    fitted = bouton.Regressor(effort="low").fit(x[:TRAINING], y[:TRAINING])
    assert fitted.score(x[TRAINING:], y[TRAINING:]) > 0.9
    stepwise = bouton.Regressor().partial_fit(x[:80], y[:80]).partial_fit(x[80:], y[80:])
    assert np.isfinite(stepwise.predict(x)).all()


def test_from_the_shell(folder, tmp_path, capsys):
    shutil.copy(folder / "prices.csv", table := tmp_path / "prices.csv")
    saved, root = tmp_path / "model.bouton", ["--image-root", folder]
    for command in (
        ["train", table, "--target", "price", "--hidden", "8", "--size", "4", "-o", saved, *root],
        ["evaluate", saved, folder / "new.csv"],
        ["predict", saved, table, "--reasons", "1", *root],
    ):
        assert main(list(map(str, command))) == 0
    assert "photo = shots/secret0.png" in capsys.readouterr().out
