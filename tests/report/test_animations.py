"""Animations: their frames, their files, and their player in a real browser."""

import numpy as np
import polars as pl
import pytest
from browsing import PHONE, opened
from PIL import Image, ImageSequence

import bouton
from bouton.display.animation import Animation, Pane
from bouton.search import Choice, Real, State

POINTS = np.random.default_rng(0).uniform(-1, 1, (60, 2))
CORNERS, XOR = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
DESCENT = {"learning_rate": 0.7, "momentum": 0.9, "batch_size": 1, "epochs": 300}
PAST = "frame => document.querySelector('input').valueAsNumber > frame"
AWKWARD = '</script><b>"$x^{$ &amp; 漢'


def sigmoids(*sizes):
    return bouton.Network(sizes, "sigmoid", "sigmoid", seed=0)


def perceptron():
    neuron = bouton.Network.from_weights([[[-1], [-0.4]]], seed=0)
    return neuron.train(POINTS, POINTS.sum(axis=1) > 0.3, record=True)


def memory():
    patterns = np.random.default_rng(0).integers(2, size=(5, 12, 12))
    return bouton.Hopfield().fit(patterns).settle(patterns[0] ^ np.eye(12, dtype=int), record=True)


def grid():
    som = bouton.SelfOrganizingMap((6, 6), method="online", start="random", random_state=0)
    return som.fit(POINTS, record=True)


def search(method, space=((-1, 1), (-1, 1)), function=np.linalg.norm, record=True):
    return bouton.minimize(function, space, method, evaluations=600, seed=0, record=record)


RUNS = {
    "perceptron": perceptron,
    "regions": lambda: sigmoids(2, 5, 1).train(CORNERS, XOR, record=True, **DESCENT),
    "surface": lambda: sigmoids(2, 4, 1).error_surface(CORNERS, XOR, **DESCENT),
    "map": grid,
    "memory": memory,
    "tour": lambda: bouton.route(POINTS, "anneal", seed=0, record=True),
    "swarm": lambda: search("swarm", [(-1, 1)] * 2),
}


def frames_of(path):
    with Image.open(path) as gif:
        return [np.asarray(frame.convert("RGB")) for frame in ImageSequence.Iterator(gif)]


def plain(labels, draw=lambda ax: lambda frame: None):
    return Animation(AWKWARD, AWKWARD, labels, [Pane(draw)])


@pytest.mark.parametrize("name", RUNS)
def test_each_animation_plays_and_scrubs_offline(browser, tmp_path, name):
    animation = RUNS[name]().animate(path := tmp_path / "animation.html")
    assert path.stat().st_size < 3e6
    with opened(browser, path) as (page, events):
        slider, picture = page.locator("input"), page.locator("img")
        page.keyboard.press("Home")
        page.get_by_role("button", name="Play").click()
        page.wait_for_function(PAST, arg=1)
        last, seen = int(slider.get_attribute("max")), {}
        for frame in last, last // 2, 0:
            slider.fill(str(frame))
            assert picture.evaluate("own => own.decode().then(() => own.naturalWidth)") > 800
            seen[picture.get_attribute("src")] = picture.get_attribute("alt")
        first, _, end = reversed(seen.values())
        assert (first, end) == (animation.labels[0], animation.labels[-1])
        assert last >= 12
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE
        assert events == []
    # Below the label, the left half moves too, and not only the curve's cursor.
    start, finish = (np.asarray(animation._images[n])[40:, :500] for n in (0, -1))
    assert (start != finish).mean() > 0.003


def test_the_player_pauses_takes_keys_and_keeps_text_as_text(browser, tmp_path):
    plain([f"{n} {AWKWARD}" for n in range(80)]).save(path := tmp_path / "plain.html")
    with opened(browser, path) as (page, events):
        slider, button = page.locator("input"), page.locator("button")
        for key, frame in ("End", 79), ("ArrowRight", 79), ("ArrowLeft", 78), ("Home", 0):
            page.keyboard.press(key)
            assert (slider.input_value(), button.inner_text()) == (str(frame), "Play")
        for toggle in lambda: page.keyboard.press("Space"), button.click, lambda: button.press(" "):
            before = int(slider.input_value())
            toggle()
            page.wait_for_function(PAST, arg=before + 1)
            toggle()
            paused = int(slider.input_value())
            page.wait_for_timeout(300)
            assert before + 1 < paused == int(slider.input_value())
        assert page.title() == page.locator("h1").inner_text() == AWKWARD
        assert page.locator("img").get_attribute("alt").endswith(AWKWARD)
        assert (page.locator("b").count(), events) == (0, [])


def test_two_play_apart_in_a_notebook(browser, tmp_path):
    view = plain(list("abc"))._repr_html_()
    (path := tmp_path / "notebook.html").write_text(f'<meta charset="utf-8">{view}{view}', "utf-8")
    with opened(browser, path, 900) as (page, events):
        for frame, value in zip(page.frames[1:], "02", strict=True):
            frame.locator("input").fill(value)
            assert frame.evaluate("document.documentElement.scrollHeight <= innerHeight")
        assert [frame.locator("img").get_attribute("alt") for frame in page.frames[1:]] == [
            "a",
            "c",
        ]
        assert events == []


def test_a_gif_has_each_frame_on_white_with_nothing_left_over(tmp_path):
    def draw(ax):
        ax.set(xlim=(-1, 3), ylim=(-1, 1))
        return lambda frame: ax.plot(frame, 0, "s", color="red", ms=20)

    plain(list("abc"), draw).save(tmp_path / "marks.gif")
    frames = frames_of(tmp_path / "marks.gif")
    red = [np.argwhere((frame == (255, 0, 0)).all(axis=2))[:, 1] for frame in frames]
    assert red[0].max() < red[1].min() < red[1].max() < red[2].min()
    assert (frames[1][-1, -1] == 255).all()


def test_frames_that_do_not_compress_are_thinned_to_fit(tmp_path):
    def draw(ax):
        noise = np.random.default_rng(0).random((26, 400, 400))
        image = ax.imshow(noise[0], interpolation="nearest", aspect="auto", animated=True)
        return lambda frame: image.set_data(noise[frame])

    animation = plain([*map(str, range(26))], draw)
    for path in tmp_path / "noise.gif", tmp_path / "noise.html":
        animation.save(path)
        assert 1e6 < path.stat().st_size < 3e6
    assert 2 < len(frames := frames_of(tmp_path / "noise.gif")) < 26
    assert (frames[-1] == np.asarray(animation._images[-1].convert("RGB"))).all()


def trained(sizes, x, y, **options):
    return bouton.Network(sizes, seed=0).train(x, y, epochs=2, record=3, **options)


ROWS = np.random.default_rng(0).normal(size=(30, 6))
WORLD = pl.DataFrame({"lat": ROWS[:, 0] * 20, "lon": np.linspace(-179, 179, 30)})
OTHERS = {
    "regression": lambda: trained([2, 20, 1], POINTS, POINTS[:, 0]).animate(inputs=[AWKWARD, "b"]),
    "diverged": lambda: trained([6, 3, 1], ROWS, ROWS[:, 0], learning_rate=1e30).animate(),
    "globe": lambda: bouton.route(WORLD, "swarm", open=True, generations=2, record=3).animate(),
    "matrix": lambda: bouton.route(distances=abs(ROWS[:2, :2]), record=3).animate(),
    "one number": lambda: search("anneal", Real(1, 99, log=True), abs, 3).animate(landscape=abs),
    "choices": lambda: search("genetic", {AWKWARD: Choice("ab"), "b": (0, 1)}, len, 3).animate(),
    "state": lambda: search("climb", State(9, lambda s, rng: s - 1), abs, 3).animate(),
}


@pytest.mark.filterwarnings("ignore:Training diverged")
@pytest.mark.parametrize("name", OTHERS)
def test_any_run_has_an_animation(name, tmp_path):
    OTHERS[name]().save(tmp_path / "other.gif")
    assert 2 <= len(frames_of(tmp_path / "other.gif")) <= 3
