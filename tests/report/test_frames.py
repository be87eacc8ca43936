"""What a frame shows is the run's real state, under the user's names."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Annotation
from PIL import Image

import bouton
from bouton.cli.main import main

ROWS = np.random.default_rng(0).normal(size=(30, 2))
TABLE = pl.DataFrame({"name": [*"abcdefg"], "x": 900 * ROWS[:7, 0], "y": 900 * ROWS[:7, 1]})


def drawn(animation, pane=0, frame=-1):
    ax = Figure().add_subplot()
    animation.panes[pane].draw(ax)(frame % len(animation.labels))
    return ax


def keys(ax):
    return [text.get_text() for text in ax.get_legend().texts]


@pytest.mark.filterwarnings("ignore:No line separates")
def test_a_perceptrons_kept_weights_stand_where_it_had_them():
    def train(**options):
        neuron = bouton.Network([2, 1], output="step", seed=0)
        return neuron.train(ROWS, ROWS.sum(axis=1) + ROWS[::-1, 0] > 0, **options)

    run = train(epochs=12, record=300)
    then = train(epochs=run.kept_epoch, keep_best=False).steps
    assert then < run.steps - 10
    animation = run.animate()
    cursor = drawn(animation, pane=-1).lines[-1]
    assert cursor.get_xdata()[0] == pytest.approx(then, abs=1)
    assert animation.labels[-1].startswith(f"Epoch {run.kept_epoch} ")


def test_a_perceptron_that_keeps_its_last_weights_does_not_call_them_its_best():
    neuron = bouton.Network([2, 1], output="step", seed=0)
    with pytest.warns(UserWarning, match=r"It keeps the weights of epoch 9\."):
        neuron.train(ROWS, ROWS.prod(axis=1) > 0, epochs=9, keep_best=False)


@pytest.mark.parametrize("kinds", [["cat", "dog"], ["cat", "dog", "emu"]])
@pytest.mark.filterwarnings("ignore:.*line separates")
def test_the_estimator_names_its_columns_and_classes(kinds):
    frame = pl.DataFrame(ROWS, ["height", "weight"], orient="row")
    run = bouton.Perceptron(epochs=2).fit(frame, np.resize(kinds, 30), record=3).run_
    ax = drawn(run.animate())
    assert (ax.get_xlabel(), ax.get_ylabel(), keys(ax)) == ("height", "weight", kinds)
    assert drawn(run.animate(inputs=["a", "b"])).get_xlabel() == "a"


def test_one_input_gives_a_curve_for_each_output():
    net = bouton.Network([1, 4, 3], output="softmax", seed=0)
    run = net.train(ROWS[:, :1], np.digitize(ROWS[:, 0], [-0.5, 0.5]), epochs=3, record=3)
    ax = drawn(run.animate(outputs=["low", "middle", "high"]))
    lines = ax.lines[-3:]
    shown = np.column_stack([line.get_ydata() for line in lines])
    assert shown == pytest.approx(net.predict(lines[0].get_xdata()), abs=1e-6)
    assert keys(ax) == ["low", "middle", "high"]


@pytest.mark.parametrize("channels", [1, 3])
def test_only_filters_of_one_channel_are_said_to_be_blue_and_orange(channels):
    net = bouton.Network([(3, 3, channels), bouton.Conv(2), 1], seed=0)
    run = net.train(np.ones((2, 3, 3, channels)), [0, 1], epochs=1, record=2)
    assert ("orange" in run.animate().caption) == (channels == 1)


def test_a_map_of_one_feature_is_drawn_in_its_units():
    som = bouton.SelfOrganizingMap((1, 5), random_state=0).fit(100 + ROWS[:, :1], record=3)
    units = drawn(som.animate()).lines[-1]
    assert units.get_xdata() == pytest.approx(som.weights_.ravel())


def test_a_one_way_matrix_has_its_route_drawn_by_name_and_direction():
    costs = np.random.default_rng(0).uniform(1, 99, (7, 7))
    route = bouton.route(distances=costs, method="anneal", seed=0, record=3)
    notes = drawn(route.animate()).findobj(Annotation)
    place_at = {tuple(own.xy): int(own.get_text()) for own in notes if own.get_text()}
    spots = np.array(list(place_at))
    legs = set()
    for arrow in (own for own in notes if own.arrow_patch):
        ahead = np.linalg.norm(spots - (2 * np.array(arrow.xy) - arrow.xyann), axis=1).argmin()
        legs.add((place_at[tuple(arrow.xyann)], place_at[tuple(spots[ahead])]))
    assert legs == set(zip(route.order, np.roll(route.order, -1), strict=True))


def test_a_small_path_shows_its_names_and_its_start():
    ax = drawn(bouton.route(TABLE, "climb", start="c", open=True, seed=0, record=3).animate())
    assert {(own.get_text(), *own.xy) for own in ax.texts} == set(TABLE.rows())
    assert tuple(ax.lines[-1].get_xydata()[0]) == TABLE.row(2)[1:]


@pytest.mark.parametrize("names", [["it's", "a\\b"], ["min depth", "max depth", "rate"]])
def test_a_searchs_variables_keep_their_names(names):
    space = dict.fromkeys(names, (0.0, 1.0))
    ax = drawn(bouton.minimize(len, space, "random", evaluations=9, record=3).animate())
    ticks = [tick.get_text() for tick in ax.get_xticklabels()]
    assert names in (ticks, [ax.get_xlabel(), ax.get_ylabel()])


@pytest.mark.parametrize("words", [["route", "--method", "anneal"], ["map", "--method", "online"]])
def test_a_command_animates_and_gives_the_same_result(
    words, tmp_path, monkeypatch, capsys, few_frames
):
    monkeypatch.chdir(tmp_path)
    pl.DataFrame(900 * ROWS, ["x", "y"], orient="row").write_csv("rows.csv")
    words = [*words, "rows.csv", "-o" if "route" in words else "--answers"]
    assert main([*words, "refused.csv", "--animate", "run.mp4"]) != 0
    assert ".gif or an .html" in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["rows.csv"]
    assert main([*words, "plain.csv"]) == main([*words, "watched.csv", "--animate", "run.gif"]) == 0
    assert Path("plain.csv").read_bytes() == Path("watched.csv").read_bytes()
    with Image.open("run.gif") as gif:
        assert gif.n_frames > 1
