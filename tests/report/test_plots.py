"""What each picture draws, and that its text can be read, for tiny and for huge subjects."""

from functools import partial
from itertools import combinations

import numpy as np
import polars as pl
import pytest
from examples import QUICK, houses, sales
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from sklearn.calibration import calibration_curve
from sklearn.metrics import confusion_matrix

import bouton
from bouton import InputError, Network
from bouton.display import style
from bouton.objectives.head import Predictions
from bouton.report import plots

X, XOR = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]


@pytest.fixture
def ax():
    return FigureCanvasAgg(Figure(style.SIZE, layout="constrained")).figure.add_subplot()


@pytest.fixture(scope="module")
def model():
    return bouton.train(sales(), "dear", **QUICK)


def classifier(classes):
    labels = [f"species number {n:04}" for n in range(classes)] * 3
    x = np.random.default_rng(0).normal(size=(len(labels), 2))
    return bouton.train(x, labels=labels, hidden=4, members=1, epochs=1)


def assert_legible(ax):
    """All upright labels lie inside the figure, and no two overlap."""
    ax.figure.draw_without_rendering()
    texts = [*ax.texts, *ax.get_xticklabels(), *ax.get_yticklabels()]
    boxes = [
        (t.get_text(), t.get_window_extent().padded(-1.5)) for t in texts if not t.get_rotation()
    ]
    for name, box in boxes:
        assert ax.figure.bbox.count_contains(box.corners()) == 4, name
    for (first, one), (second, other) in combinations(boxes, 2):
        assert not one.overlaps(other), (first, second)


def cells(ax):
    return {text.get_position()[::-1]: text.get_text() for text in ax.texts}


def test_a_links_colour_is_its_sign_and_its_width_its_size(ax):
    assert Network.from_weights([[[-2], [0], [0.5]]], [[1.5]]).plot(ax) is ax
    links = ax.collections[-1]
    assert [to_hex(color) for color in links.get_colors()] == [style.BLUE, style.ORANGE]
    assert links.get_linewidths()[0] < links.get_linewidths()[1]
    assert {"−2", "0.5", "1.5"} <= {text.get_text() for text in ax.texts}


@pytest.mark.parametrize(
    "sizes", [[1, 1], [2, 4, 1], [3, 3, 3], [2, 2, 2, 2], [2500, 300, 1000], [5] * 40], ids=str
)
def test_any_network_is_legible(ax, sizes):
    assert_legible(Network(sizes, seed=0).plot(ax))


def test_the_confusion_matrix_has_scikit_learns_counts(ax):
    rng = np.random.default_rng(0)
    truth, estimates = rng.integers(0, 4, 300), rng.dirichlet(np.ones(4), 300)
    plots.confusion(classifier(4), Predictions(truth * 1.0, estimates, np.ones(300)), ax)
    counts = confusion_matrix(truth, estimates.argmax(axis=1))
    assert cells(ax) == {place: str(count) for place, count in np.ndenumerate(counts)}
    assert_legible(ax)


def test_the_confusion_matrix_counts_the_answers_of_a_cutoff(ax):
    table = sales()
    model = bouton.train(table, "dear", cutoff=0.02, hidden=4, epochs=2, members=1)
    plots.confusion(model, table, ax)
    counts = confusion_matrix(table["dear"], model.predict(table))
    assert {place: int(count) for place, count in cells(ax).items() if count != "0"} == {
        place: count for place, count in np.ndenumerate(counts) if count
    }
    assert (model.predict(table) == "yes").sum() > (model.predict_proba(table)[:, 1] > 0.5).sum()


def test_pictures_of_answers_take_labels_beside_images_and_no_bare_network(ax):
    labels = np.arange(30) % 2
    images = np.random.default_rng(0).random((30, 4, 4))
    model = bouton.train(images, labels=labels, hidden=4, epochs=1, members=1)
    plots.confusion(model, images, ax, labels=labels)
    assert sum(map(int, cells(ax).values())) == 30
    with pytest.raises(InputError, match="for a model"):
        plots.calibration(Network([2, 1]), ax=ax)


def test_of_a_thousand_classes_the_matrix_shows_the_commonest_mistake(ax):
    truth = np.r_[np.arange(1000), [900] * 7]
    answers = Predictions(
        truth * 1.0, np.eye(1000)[np.r_[np.arange(1000), [17] * 7]], np.ones(1007)
    )
    plots.confusion(classifier(1000), answers, ax)
    names = [label.get_text()[-4:] for label in ax.get_yticklabels()]
    assert cells(ax)[names.index("0900"), names.index("0017")] == "7"
    assert len(names) <= 12
    assert_legible(ax)


def test_calibration_has_scikit_learns_points(ax, model):
    rng = np.random.default_rng(0)
    predicted = rng.random(2000)
    outcomes = rng.random(2000) < predicted**2
    plots.calibration(
        model, Predictions(outcomes * 1.0, np.c_[1 - predicted, predicted], np.ones(2000)), ax
    )
    observed, binned = calibration_curve(outcomes, predicted, n_bins=10, strategy="quantile")
    assert np.asarray(ax.collections[-1].get_offsets()) == pytest.approx(np.c_[binned, observed])


@pytest.mark.parametrize("has_rows", [False, True])
def test_the_cutoff_is_marked_where_scikit_learn_puts_it(has_rows, tmp_path):
    table = sales().with_columns(pl.col("area") + np.random.default_rng(0).normal(0, 40, 400))
    model = bouton.train(table, "dear", cutoff=0.3, **QUICK)
    y, predicted = model.answers[:2]
    if has_rows:
        y, predicted = table["dear"] == "yes", model.predict_proba(table)
    model.save(tmp_path / "model.bouton")
    loaded = bouton.load(tmp_path / "model.bouton")
    (tn, fp), (fn, tp) = confusion_matrix(np.array(y, bool), predicted[:, 1] >= 0.3)
    recall, precision = tp / (tp + fn), tp / (tp + fp)
    for plot, expected in [
        (plots.roc, (fp / (fp + tn), recall)),
        (plots.precision_recall, (recall, precision)),
        (plots.lift, ((tp + fp) / 400, precision / ((tp + fn) / 400))),
    ]:
        ax = plot(loaded, table if has_rows else None, Figure().add_subplot())
        assert ax.collections[0].get_offsets().tolist() == [pytest.approx(expected)]
        assert "cut-off 0.3" in [text.get_text() for text in ax.get_legend().texts]


def test_segments_and_drift_are_legible(ax):
    rows = houses(2000).with_columns(district=pl.format("the district of {}", pl.col("area") // 20))
    model = bouton.train(rows, "price", hidden=4, epochs=2, members=1)
    found = model.evaluate(rows)
    drawings = [partial(plots.segments, own) for own in found.breakdown.segments]
    for draw in *drawings, partial(plots.drift, found, "district"):
        ax.clear()
        draw(ax=ax)
        low, high = ax.get_xlim()
        ax.set_xticks([tick for tick in ax.get_xticks() if low <= tick <= high])
        assert_legible(ax)


def test_predicted_stands_against_actual(ax):
    model, rows = bouton.train(houses(), "price", **QUICK), houses(30, seed=1)
    drawn = np.asarray(plots.predicted(model, rows, ax).collections[0].get_offsets())
    assert sorted(map(tuple, drawn)) == sorted(zip(rows["price"], model.predict(rows), strict=True))
    with pytest.raises(InputError, match="this is regression"):
        plots.confusion(model, ax=ax)


@pytest.mark.parametrize(
    ("low", "high"), [(0, 9e5), (-1e9, 1e9), (0, 1e15), (0, 3e-7), (1e6, 1e6 + 1), (1990, 2030)]
)
def test_numbers_of_any_size_are_legible(ax, low, high):
    with style.canvas(ax):
        ax.set(xlim=(low, high), ylim=(low, high))
        for axis in ax.xaxis, ax.yaxis:
            style.number_ticks(axis)
            axis.set_ticks([tick for tick in axis.get_ticklocs() if low <= tick <= high])
    labels = [label.get_text() for label in ax.get_xticklabels()]
    assert len(set(labels)) == len(labels) > 1
    assert_legible(ax)


def test_a_loaded_model_says_what_its_pictures_need(ax, tmp_path):
    bouton.train(houses(), "price", **QUICK).save(tmp_path / "model.bouton")
    loaded = bouton.load(tmp_path / "model.bouton")
    with pytest.raises(InputError, match="known targets"):
        plots.predicted(loaded, ax=ax)
    with pytest.raises(InputError, match="until it is saved"):
        plots.learning(loaded, ax)


def test_learning_curves_are_the_runs_history(ax):
    run = Network([2, 3, 1], seed=0).train(X, XOR, epochs=5, validation=(X[:2], XOR[:2]))
    training, validation = (line.get_ydata().tolist() for line in run.plot(ax, "error").lines)
    assert training == [epoch.error for epoch in run.history]
    assert validation == [epoch.validation_error for epoch in run.history]


def test_a_neurons_weights_lie_where_its_pixels_do(ax):
    weights = np.zeros((6, 1))
    weights[1], weights[5] = 1, -1
    neuron = Network.from_weights([weights])
    red, _, blue = np.moveaxis(plots.first_layer(neuron, (2, 3), ax).images[0].get_array(), 2, 0)
    assert np.sign((blue - red).round(1)).tolist() == [[0, 1, 0], [0, 0, -1]]
    with pytest.raises(InputError, match="6 inputs"):
        plots.first_layer(neuron, (2, 2), ax)


@pytest.mark.parametrize("output", ["linear", "softmax", "tanh"])
@pytest.mark.parametrize("outputs", [1, 1000])
def test_regions_are_drawn_for_any_output(ax, output, outputs):
    plots.regions(Network([2, 3, outputs], "tanh", output, seed=0), X, ax=ax)
    assert ax.collections[0].get_offsets().shape == (4, 2)
    assert ax.get_legend() is None or len(ax.get_legend().texts) <= 3


@pytest.mark.parametrize("method", ["anneal", "genetic"])
def test_a_searchs_history_ends_at_its_best_cost(ax, method):
    found = bouton.minimize(
        lambda v: v @ v, [(-5.0, 5.0)] * 2, method=method, evaluations=400, seed=0
    )
    assert plots.search(found, ax).lines[-1].get_ydata()[-1] == found.cost
    ax.clear()
    if method == "anneal":
        temperatures = plots.cooling(found, ax).lines[0].get_ydata()
        assert temperatures[0] > temperatures[-1]
    else:
        with pytest.raises(InputError, match="only annealing"):
            plots.cooling(found, ax)
