"""What every `Preprocessor` must do."""

import numpy as np
import pytest
from examples import houses
from naive_transformer import write_backbone
from oracles import run_onnx

import bouton
from bouton.files.model_file import Saved, read_model_file, write_model_file
from bouton.preprocessing.registry import PREPROCESSORS

ROWS, LABELS = 40, np.arange(40) % 2
SAMPLES = {
    "table model": houses(ROWS),
    "image model": np.random.default_rng(0).integers(256, size=(ROWS, 6, 5, 3), dtype=np.uint8),
}
SAMPLES["photo model"] = SAMPLES["image model"]


@pytest.fixture(scope="module", params=PREPROCESSORS)
def fitted(request, tmp_path_factory):
    data, options = SAMPLES[request.param], {}
    if request.param == "photo model":
        options = {"pretrained": write_backbone(tmp_path_factory.mktemp("tiny")), "size": "12x8"}
    preprocessor = bouton.train(data, labels=LABELS, members=1, epochs=1, **options).intake
    assert type(preprocessor) is PREPROCESSORS[request.param]
    return preprocessor, data


def inputs_of(preprocessor, data):
    return preprocessor.transform(data, {}, ["label"]).inputs[:]


def test_a_row_gets_the_same_inputs_alone_and_by_every_path(fitted):
    preprocessor, data = fitted
    inputs = inputs_of(preprocessor, data)
    assert (inputs.shape, inputs.dtype) == ((ROWS, preprocessor.width), np.float32)
    np.testing.assert_array_equal(inputs_of(preprocessor, data[7:8]), inputs[7:8])
    batches = preprocessor.transform_batches(data, {}, ["label"])
    np.testing.assert_array_equal(np.vstack([batch.inputs[:] for batch in batches]), inputs)
    fast = preprocessor.transform_fast(data)
    assert fast is None or np.array_equal(fast[0], inputs)


def test_the_last_inputs_are_positions_in_the_embeddings(fitted):
    preprocessor, data = fitted
    lengths = np.array(preprocessor.embeddings)
    positions = inputs_of(preprocessor, data)[:, preprocessor.width - len(lengths) :]
    assert ((positions >= 0) & (positions <= lengths - 1)).all()


def test_labels_come_back_in_the_table(fitted):
    preprocessor, data = fitted
    table, *_ = preprocessor.transform(data, {"labels": LABELS}, ["label"], labelled=True)
    assert table.frame["label"].to_list() == LABELS.tolist()


def test_an_unknown_option_is_named(fitted):
    preprocessor, data = fitted
    with pytest.raises(bouton.InputError, match="Unknown option 'validation'"):
        preprocessor.transform(data, {"validation": 1}, ["label"])


def test_it_survives_a_model_file(fitted, tmp_path):
    preprocessor, data = fitted
    write_model_file(tmp_path / "file", Saved("", preprocessor.to_json(), {}))
    loaded = type(preprocessor).from_json(read_model_file(tmp_path / "file").facts)
    assert loaded.describe() == preprocessor.describe() != {}
    np.testing.assert_array_equal(inputs_of(loaded, data), inputs_of(preprocessor, data))


@pytest.mark.filterwarnings("ignore::bouton.core.notices.BoutonWarning")
def test_onnx_gives_the_inputs_of_its_examples(fitted):
    preprocessor, _ = fitted
    inputs, examples, *_ = preprocessor.to_onnx()
    expected = inputs_of(preprocessor, examples)
    np.testing.assert_allclose(run_onnx(inputs.graph, inputs), expected, atol=1e-4)
