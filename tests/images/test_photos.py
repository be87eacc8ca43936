"""Models on a pretrained backbone, which here is tiny and has random weights."""

import pickle
import shutil

import naive_transformer
import numpy as np
import pytest
from naive_transformer import write_backbone

import bouton
from bouton import InputError
from bouton.core.notices import BoutonWarning
from bouton.preprocessing.images import pretrained, sources

QUICK = {"epochs": 5, "members": 1}


def photos(count, seed=0, side=64):
    """Noise that is redder or bluer."""
    rng, labels = np.random.default_rng(seed), np.arange(count) % 2
    images = rng.integers(150, size=(count, side, side, 3)) + 80 * np.eye(3)[2 * labels, None, None]
    return images.astype(np.uint8), np.array(["red", "blue"])[labels]


@pytest.fixture(scope="module")
def model(backbone, tmp_path_factory):
    (images, labels), copy = photos(70), tmp_path_factory.mktemp("gone") / "tiny"
    shutil.copytree(backbone, copy, copy_function=shutil.copy)
    trained = bouton.train(images, labels=labels, pretrained=copy, size=16, epochs=20)
    shutil.rmtree(copy)
    return trained


def test_resized_copies_among_the_validation_photos_are_counted(backbone):
    small = np.random.default_rng(0).integers(256, size=(60, 8, 8, 3), dtype=np.uint8)
    images, labels = small.repeat(8, axis=1).repeat(8, axis=2), np.arange(60) % 2
    darker = small[33:].repeat(12, axis=1).repeat(12, axis=2) // 2
    options = {"validation": (darker, labels[33:]), "pretrained": backbone, "size": 16}
    with pytest.warns(BoutonWarning, match="copies of 7 of the 27 validation images"):
        bouton.train(images[:40], labels=labels[:40], **options, **QUICK)


@pytest.fixture
def hub(backbone, monkeypatch):
    """A stand-in for the download, which lists what it was asked for."""
    asked = []

    def download(name, file, revision):
        asked.append((name, revision))
        return backbone / file

    monkeypatch.setattr(pytest.importorskip("huggingface_hub"), "hf_hub_download", download)
    return asked


@pytest.mark.parametrize("shape", [(20, 20, 3), (8, 12, 3), (32, 28, 3), (8, 8, 1)])
def test_features_are_those_of_a_naive_transformer(backbone, shape):
    images = np.random.default_rng(0).integers(256, size=(4, *shape), dtype=np.uint8)
    options = {"pretrained": backbone, "size": f"{shape[1]}x{shape[0]}", **QUICK}
    with pytest.warns(BoutonWarning, match="no score"):
        intake = bouton.train(images, labels=[0, 1, 0, 1], **options).intake
    found = intake.transform(images, {}, ["label"]).inputs * intake.deviations + intake.means
    expected = [naive_transformer.features(backbone, image) for image in images]
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_networks_and_a_linear_probe_learn_from_the_features(model):
    images, labels = photos(40, seed=1, side=50)
    assert model.evaluate(images, labels=labels).scores["accuracy"] > 0.9
    assert set(model.summary.families) == {"network", "linear"}
    assert model.summary.columns == {"image": "16 × 16 colour pixels, as 24 features of tiny"}
    assert model.trace(images[0]).estimates
    with pytest.raises(InputError, match="table"):
        model.explain(images)


def test_the_file_the_pickle_and_the_graph_hold_the_backbone(model, tmp_path):
    from bouton.export.runtime import open_session

    images = photos(5, seed=2, side=30)[0]
    expected = model.predict_proba(images)
    model.save(tmp_path / "model.bouton")
    for copy in bouton.load(tmp_path / "model.bouton"), pickle.loads(pickle.dumps(model)):
        np.testing.assert_array_equal(copy.predict_proba(images), expected)
    model.to_onnx(tmp_path / "model.onnx")
    session = open_session((tmp_path / "model.onnx").read_bytes())
    found = session.run(["probabilities"], {"image": images.astype("f4")})[0]
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_a_file_whose_backbone_does_not_fit_is_refused(model):
    kind, facts, arrays = model.to_saved()
    facts["intake"]["backbone"]["rows"] += 1
    with pytest.raises(ValueError, match="do not fit"):
        bouton.Model.from_saved((kind, facts, arrays))


def test_threads_change_no_bit_and_progress_only_rises(backbone):
    (images, labels), shares = photos(70), []
    options = {"labels": labels, "pretrained": backbone, "size": 16, "epochs": 3}
    one = bouton.train(images, threads=1, progress=shares.append, **options)
    two = bouton.train(images, threads=2, **options)
    np.testing.assert_array_equal(one.predict_proba(images), two.predict_proba(images))
    assert shares == sorted(shares)
    assert 0 < shares[0] < 0.5


def test_only_a_batch_of_pixels_is_ever_in_memory(backbone, write_folder, monkeypatch):
    counts, allocate = [], sources.allocate_pixels
    monkeypatch.setattr(sources, "allocate_pixels", lambda n, s: counts.append(n) or allocate(n, s))
    folder = write_folder(*photos(100, side=16))
    trained = bouton.train(folder, pretrained=backbone, size=16, **QUICK)
    assert trained.predict_table(folder).height == trained.summary.rows == 100
    assert max(counts) < 50


@pytest.mark.parametrize(
    ("side", "options", "is_used"),
    [
        (64, {"effort": "low"}, True),
        (64, {"size": 64}, True),
        (63, {}, False),
        (64, {"pretrained": "none"}, False),
        (64, {"size": 20}, False),
        (64, {"hidden": [8]}, False),
        (64, {"warp": 1}, False),
    ],
)
def test_photos_get_the_pinned_backbone_by_default(hub, caplog, side, options, is_used):
    images, labels = photos(12, side=side)
    trained = bouton.train(images, labels=labels, **QUICK, **options)
    assert ("dinov2-small" in trained.summary.columns["image"]) == is_used
    assert caplog.text.count("Downloading") == is_used
    assert {(name, len(revision)) for name, revision in hub} == (
        {("facebook/dinov2-small", 40)} if is_used else set()
    )


def test_a_name_may_have_a_revision(hub):
    assert pretrained.load_backbone("some/model@v2", (8, 8)).name == "some/model"
    assert set(hub) == {("some/model", "v2")}


@pytest.mark.parametrize("absent", ["download", "onnxruntime"])
def test_without_a_backbone_the_default_trains_its_own_networks(caplog, monkeypatch, absent):
    pytest.importorskip("huggingface_hub")
    monkeypatch.setattr("bouton.core.extras.find_spec", lambda name: name != absent)
    images, labels = photos(12)
    assert bouton.train(images, labels=labels, **QUICK).intake.shape == (32, 32, 3)
    assert "a pretrained backbone is far more accurate" in caplog.text
    assert absent in caplog.text
    with pytest.raises(InputError, match=absent):
        bouton.train(images, labels=labels, pretrained="facebook/dinov2-small")


def test_a_wrong_folder_is_explained(tmp_path):
    def refuses(folder, message):
        with pytest.raises(InputError, match=f"Cannot use .*{message}"):
            pretrained.load_backbone(str(folder), (8, 8))

    refuses(write_backbone(tmp_path / "a", model_type="resnet"), "model_type is 'resnet'")
    refuses(write_backbone(tmp_path / "b", num_hidden_layers=3), "lacks 'encoder.layer.2")
    refuses(tmp_path, "config.json")
    (write_backbone(tmp_path / "c") / "model.safetensors").write_text("cut short")
    refuses(tmp_path / "c", "header")


def test_copies_among_the_validation_photos_are_noticed(backbone):
    images, labels = photos(60)
    options = {"pretrained": backbone, "size": 16, "validation": (images[30:], labels[30:])}
    with pytest.warns(BoutonWarning, match="copies of 10 of the 30"):
        bouton.train(images[:40], labels=labels[:40], **options, **QUICK)


def test_weights_a_time_limit_and_a_checkpoint_work_with_a_backbone(backbone, tmp_path):
    images, labels = photos(60)
    options = {"labels": labels, "pretrained": backbone, "size": 16, "class_weight": "balanced"}
    options |= {"sample_weight": np.arange(60) % 3}
    first, again = (
        bouton.train(images, checkpoint=tmp_path / "checkpoint", epochs=20, **options)
        for _ in range(2)
    )
    np.testing.assert_array_equal(first.predict_proba(images), again.predict_proba(images))
    limited = bouton.train(images, epochs=10**7, seconds=0.5, **options)
    assert limited.summary.stopped_by == "seconds"
