import numpy as np
import pytest
from examples import QUICK, houses, sales

import bouton
from bouton import InputError

ROW = {"area": [80.0], "district": ["north"], "garden": [True]}


def test_a_trace_names_its_inputs_and_gives_the_models_own_answer():
    model = bouton.train(sales(), "dear", members=2, **QUICK)
    trace = model.trace(ROW, "YES", member=2)
    assert list(trace.estimates.values()) == pytest.approx(model.predict_proba(ROW)[0])
    inputs = dict(zip(trace.input_names, trace.inputs, strict=True))
    assert len(inputs) == len(trace.inputs)
    assert trace.layers[0].sums == pytest.approx(
        trace.inputs @ model.ensemble.networks[1].weights[0], abs=1e-4
    )
    assert trace.layers[-1].gradients == pytest.approx([0, 1] - trace.outputs, abs=1e-6)
    with pytest.raises(InputError, match="cannot be 'maybe'"):
        model.trace(ROW, "maybe")


def test_a_classic_model_follows_the_textbooks_gradient():
    model = bouton.train(sales(), "dear", classic=True, epochs=2)
    trace = model.trace(ROW, "no")
    y, inputs = trace.outputs, dict(zip(trace.input_names, trace.inputs, strict=True))
    assert trace.layers[-1].gradients == pytest.approx(y * (1 - y) * ([1, 0] - y), abs=1e-6)
    assert inputs["district = north"] > 0 > inputs["district = south"]


def test_a_numeric_target_is_given_in_its_own_units():
    table = houses()
    model = bouton.train(table, "price", **QUICK)
    trace, prices = model.trace(ROW, 500), table["price"].to_numpy()
    wanted = (500 - prices.mean()) / np.std(prices)
    assert trace.layers[-1].gradients == pytest.approx(wanted - trace.outputs, abs=1e-5)
    with pytest.raises(InputError, match="is a number"):
        model.trace(ROW, "dear")


def test_a_trace_passes_over_the_rows_own_target_as_predict_does():
    model, row = bouton.train(houses(), "price", members=1, **QUICK), ROW | {"price": ["to come"]}
    assert model.trace(row).estimates["price"] == pytest.approx(model.predict(row)[0])
