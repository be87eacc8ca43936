"""The kernels against a slow, obvious map, and the faults that users of other maps reported."""

import math
import tracemalloc
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.cluster.hierarchy import fcluster, linkage

from bouton import SelfOrganizingMap
from bouton.maps import matching, training
from bouton.maps.grid import Grid
from bouton.maps.initialization import pca_codebook, principal_plane
from bouton.maps.matching import match_rows
from bouton.maps.training import DecaySchedule, train_batch, train_online
from bouton.maps.vectors import Vectors
from bouton.maps.ward import WardTree, squared_distances

GRIDS = [
    Grid(*shape, kind, wrap)
    for shape in [(4, 9), (6, 3), (1, 7)]
    for kind, wrap in product(("hexagonal", "rectangular"), (False, True))
] + [Grid(9, 4), Grid(5, 1, "rectangular")]


def naive_grid_distances(grid):
    """To the nearest of the nine copies of each unit, where the grid wraps."""
    pitch, shift = (math.sqrt(3) / 2, 0.5) if grid.kind == "hexagonal" else (1, 0)
    places = [(c + shift * (r % 2), r * pitch) for r, c in np.ndindex(grid.shape)]
    copies = list(product((-1, 0, 1), repeat=2)) if grid.wrap else [(0, 0)]

    def distance(a, b):
        ends = [(b[0] + i * grid.columns, b[1] + j * grid.rows * pitch) for i, j in copies]
        return min(math.dist(a, end) for end in ends)

    return np.array([[distance(a, b) for b in places] for a in places])


def naive_distances(x, weights):
    return np.sqrt(np.nansum((x[:, None].astype(float) - weights) ** 2, axis=2))


def sample(rows, width, missing=0.0, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, width)).astype(np.float32)
    x[:, 1:][rng.random((rows, width - 1)) < missing] = np.nan
    return x


@settings(max_examples=60)
@given(st.integers(1, 150), st.integers(2, 120), st.integers(1, 70), st.sampled_from([0, 0.3]))
def test_the_two_best_matching_units_are_found(rows, units, width, missing):
    x, weights = sample(rows, width, missing), sample(units, width, seed=1)
    matches, distances = (
        match_rows(Vectors.of(x), Vectors.of(weights), 1),
        naive_distances(x, weights),
    )
    chosen = np.take_along_axis(
        distances, np.column_stack([matches.bmus, matches.second_bmus]), axis=1
    )
    np.testing.assert_allclose(chosen**2, np.sort(distances)[:, :2] ** 2, atol=1e-4)
    np.testing.assert_allclose(matches.distances, distances.min(axis=1), rtol=1e-5)
    assert (matches.observed == np.isfinite(x).sum(axis=1)).all()


def test_matching_keeps_its_digits_far_from_the_origin():
    x, weights = sample(200, 3) + 1e4, sample(50, 3, seed=1) + 1e4
    best = match_rows(Vectors.of(x), Vectors.of(weights), 1).bmus
    assert (best == naive_distances(x, weights).argmin(axis=1)).all()


@pytest.mark.parametrize("grid", GRIDS, ids=repr)
def test_a_batch_epoch_moves_each_unit_to_its_neighbourhoods_mean(grid, monkeypatch):
    monkeypatch.setattr(training, "_ROWS_PER_SUM", 128)
    x, weights = sample(300, 37, missing=0.2), sample(grid.units, 37, seed=1)
    best = naive_distances(x, weights).argmin(axis=1)
    neighbourhood = np.exp(-(naive_grid_distances(grid)[:, best] ** 2) / (2 * 1.3**2))
    codebook = Vectors.of(weights)
    list(
        train_batch(Vectors.of(x), codebook, grid, DecaySchedule(3, 1.3, 0.5), epochs=1, threads=1)
    )
    expected = neighbourhood @ np.nan_to_num(x) / (neighbourhood @ np.isfinite(x))
    np.testing.assert_allclose(codebook.values, expected, atol=1e-5)


@pytest.mark.parametrize("grid", GRIDS, ids=repr)
def test_online_steps_follow_kohonens_rule(grid):
    x, weights = sample(40, 19, missing=0.2), sample(grid.units, 19, seed=1).astype(float)
    codebook, apart, order = Vectors.of(weights), naive_grid_distances(grid), np.arange(40)[::-1]
    list(train_online(Vectors.of(x), order, codebook, grid, DecaySchedule(2, 0.5, 0.4), 0, 1 / 40))
    for step, row in enumerate(x[order], 1):
        radius, rate = 2 * 0.25 ** (step / 40), 0.4 * 0.04 ** (step / 40)
        neighbourhood = np.exp(
            -(apart[naive_distances(row[None], weights).argmin()] ** 2) / 2 / radius**2
        )
        weights += rate * neighbourhood[:, None] * np.nan_to_num(row - weights)
    np.testing.assert_allclose(codebook.values, weights, atol=1e-4)


def test_a_hexagon_has_six_neighbours_all_equally_far():
    grid = Grid(3, 3)
    around = grid.links[1, grid.links[0] == 4]
    assert around.tolist() == [1, 2, 3, 5, 7, 8]
    assert np.linalg.norm(grid.positions[around] - grid.positions[4], axis=1) == pytest.approx(1)


@pytest.mark.parametrize("grid", GRIDS, ids=repr)
def test_errors_and_the_u_matrix_have_the_same_neighbours_on_any_shape(grid):
    x = sample(400, 4).astype(float)
    som = SelfOrganizingMap(grid.shape, grid=grid.kind, wrap=grid.wrap).fit(x)
    weights, touch = som.weights_.reshape(-1, 4), np.isclose(naive_grid_distances(grid), 1)
    distances = naive_distances(x, weights)
    best, second = np.argsort(distances)[:, :2].T
    assert som.topographic_error(x) == pytest.approx(1 - touch[best, second].mean())
    assert som.quantization_error(x) == pytest.approx(distances.min(axis=1).mean())
    assert list(som.map_.scores.values()) == [som.quantization_error(x), som.topographic_error(x)]
    heights = (naive_distances(weights, weights) * touch).sum(axis=1) / touch.sum(axis=1)
    np.testing.assert_allclose(som.map_.u_matrix.ravel(), heights, rtol=1e-5)


@pytest.mark.parametrize(("rows", "width"), [(200, 3), (20, 50)])
def test_pca_initialisation_spans_the_principal_components_around_the_mean(rows, width):
    x = 50 + sample(rows, width) + 10 * sample(rows, 1, seed=1) * (np.arange(width) < 2)
    variances, vectors = np.linalg.eigh(np.cov(x, rowvar=False, bias=True))
    start = pca_codebook(principal_plane(Vectors.of(x)), Grid(3, 5, "rectangular"))
    codebook = start.values.reshape(3, 5, width)
    np.testing.assert_allclose(codebook[1, 2], x.mean(axis=0), rtol=1e-5)
    for end, rank in (codebook[1, 4], -1), (codebook[2, 2], -2):
        expected = vectors[:, rank] * np.sqrt(variances[rank])
        np.testing.assert_allclose(abs(end - codebook[1, 2]), abs(expected), atol=1e-3)
    stretch = codebook[1, 4] - codebook[1, 2]
    assert abs(stretch[:2]) / np.linalg.norm(stretch) == pytest.approx(0.5**0.5, abs=0.1)


def test_a_row_with_a_missing_value_is_matched_on_the_rest_and_imputed_from_its_bmu():
    x = np.repeat([[1.0, 20, 3], [9, 0, 7]], 50, axis=0)
    x[::5, 1] = np.nan
    som = SelfOrganizingMap((2, 2), final_radius=0.1).fit(x)
    assert som.predict([[1, np.nan, 3]]) == som.predict([[1, 20, 3]])
    assert som.fill([[1, np.nan, 3]]) == pytest.approx(np.array([[1, 20, 3]]))


@pytest.mark.parametrize("method", ["batch", "online"])
def test_any_number_of_threads_gives_the_same_bits(method, monkeypatch):
    monkeypatch.setattr(matching, "_PRODUCTS_PER_SLICE", 200_000)
    x = sample(3000, 6, missing=0.01).round()  # Rounded, so that there are ties.
    one, four = (
        SelfOrganizingMap((9, 8), method=method, epochs=3, random_state=1, n_jobs=threads).fit(x)
        for threads in (1, 4)
    )
    assert one.weights_.tobytes() == four.weights_.tobytes()
    assert one.place(x).equals(four.place(x))


def test_memory_follows_the_rows_and_not_rows_times_units():
    x, som = sample(100_000, 16), SelfOrganizingMap((40, 40), epochs=1, n_jobs=1)
    som.fit(x[:100])
    tracemalloc.start()
    som.fit(x).predict(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * x.nbytes  # A float32 for each row and unit would take 100 times.


@pytest.mark.parametrize(("scale", "offset"), [(2.0**-100, 0), (2.0**100, 0), (1, 2.0**40)])
def test_the_scale_and_origin_of_an_array_do_not_matter(scale, offset):
    x = (sample(300, 3).astype(float) * 256).round() / 256
    moved = SelfOrganizingMap((5, 5)).fit_predict(x * scale + offset)
    assert (moved == SelfOrganizingMap((5, 5)).fit_predict(x)).all()


@pytest.mark.parametrize("count", [1, 2, 5, 17, 60])
def test_wards_method_with_weights_is_scipys_on_repeated_points(count):
    random = np.random.default_rng(count)
    points, weights = random.normal(100, 1, (50, 3)), random.integers(1, 9, 50)
    points[7] = points[30]
    labels = WardTree(squared_distances(points), weights).cut(count).repeat(weights)
    expected = fcluster(linkage(points.repeat(weights, axis=0), "ward"), min(count, 49), "maxclust")
    assert np.array_equal(np.equal.outer(labels, labels), np.equal.outer(expected, expected))
