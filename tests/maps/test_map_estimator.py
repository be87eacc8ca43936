import datetime
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.datasets import load_iris, make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import bouton
from bouton import InputError, Interrupted, SelfOrganizingMap
from bouton.core.notices import BoutonWarning
from bouton.files.model_file import write_model_file
from bouton.files.options import ReadOptions
from bouton.maps.fitting import fit_map, read_map_data
from bouton.maps.options import MapOptions

FORMS = pytest.mark.parametrize("form", [np.asarray, pl.DataFrame], ids=["array", "frame"])


@pytest.fixture(scope="module")
def people():
    """Two kinds of row, with a column of every sort."""
    rng, old = np.random.default_rng(0), np.arange(400) % 4 == 0
    days = np.where(old, 0, 9000) + rng.integers(300, size=400)
    columns = {
        "id": np.arange(400),
        "age": np.where(old, 70, 25) + rng.integers(-3, 4, 400),
        "savings": np.where(old, 9e5, 2e4) + rng.normal(0, 3e3, 400),
        "work": np.where(old, "retired", rng.choice(["clerk", "cook"], 400, p=[0.95, 0.05])),
        "owner": old,
        "joined": [datetime.date(1990, 1, 1) + datetime.timedelta(int(day)) for day in days],
        "wakes": [datetime.time(5 if is_old else 9, rng.integers(30)) for is_old in old],
        "kind": np.where(old, "old", "young"),
    }
    return pl.DataFrame(columns)


@parametrize_with_checks([SelfOrganizingMap(), SelfOrganizingMap((3, 4), method="online")])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@FORMS
@pytest.mark.parametrize(("count", "width", "seed"), [(3, 2, 3), (4, 5, 2), (8, 6, 3), (12, 10, 0)])
def test_planted_clusters_and_their_number_are_recovered(form, count, width, seed):
    x, planted = make_blobs(200 * count, width, centers=count, random_state=seed)
    found = SelfOrganizingMap().fit(form(x)).place(form(x))["cluster"]
    assert found.n_unique() == count
    assert adjusted_rand_score(planted, found) > 0.95


@pytest.mark.parametrize(
    "options", [{"method": "online"}, {"start": "random"}, {"wrap": True}, {"grid": "rectangular"}]
)
def test_every_kind_of_map_finds_them(options):
    x, planted = make_blobs(800, 8, centers=5, random_state=0)
    som = SelfOrganizingMap(random_state=0, **options).fit(x)
    assert adjusted_rand_score(planted, som.place(x)["cluster"]) > 0.99


def test_the_number_of_clusters_can_be_given():
    x = load_iris().data
    assert [len(SelfOrganizingMap(clusters=n).fit(x).clusters_) for n in (1, 3, 9)] == [1, 3, 9]
    with pytest.warns(BoutonWarning, match="room for only 2 clusters"):
        SelfOrganizingMap(clusters=3).fit(x[[0, -1]]).place(x)


@FORMS
@pytest.mark.parametrize(("distance", "directions"), [(30, 10), (1e4, 10), (30, 1), (1e4, 1)])
def test_planted_outliers_rank_first_even_where_they_capture_units(form, distance, directions):
    x, _ = make_blobs(1500, 6, centers=4, random_state=0)
    away = np.random.default_rng(0).normal(size=(directions, 6))
    x[:10] = x[0] + distance * away / np.linalg.norm(away, axis=1, keepdims=True)
    unusualness = SelfOrganizingMap().fit(form(x)).place(form(x))["unusualness"].to_numpy()
    assert unusualness[:10].min() > unusualness[10:].max()
    assert np.median(unusualness) == pytest.approx(1, abs=0.05)


def test_one_mistyped_cell_among_many_columns_ranks_first():
    x = np.random.default_rng(0).normal(50, 5, (1000, 40))
    x[7, 3] *= 100
    assert (
        SelfOrganizingMap().fit(frame := pl.DataFrame(x)).place(frame)["unusualness"].arg_max() == 7
    )


@FORMS
def test_imputed_values_beat_column_means(form):
    truth = load_iris().data
    missing = np.random.default_rng(0).random(truth.shape) < 0.15
    x = np.where(missing, np.nan, truth)
    filled = np.asarray(SelfOrganizingMap().fit(form(x)).fill(form(x)))
    assert (filled[~missing] == truth[~missing]).all()
    assert (filled - truth)[missing].std() < 0.6 * (np.nanmean(x, axis=0) - truth)[missing].std()


def test_clusters_are_profiled_on_the_original_scale(people):
    people = people.select("id", "age", "savings", "work", "kind")
    som = SelfOrganizingMap(label="kind").fit(people)
    assert "id" not in som.map_.space.names
    assert [cluster.rows for cluster in som.clusters_] == [300, 100]
    assert som.map_.labels.of_cluster == ["young (100%)", "old (100%)"]
    old = people.filter(kind="old")
    traits = {trait.feature: trait for trait in som.clusters_[1].traits}
    assert traits["work = retired"].texts == ("100%", "25%")
    for name in "age", "savings":
        assert traits[name].mean == pytest.approx(old[name].mean())
        assert traits[name].overall == pytest.approx(people[name].mean())
    assert (som.weights_ == SelfOrganizingMap().fit(people.drop("kind")).weights_).all()


def test_a_columns_scale_does_not_matter_in_a_table(people):
    in_thousands = people.with_columns(pl.col("savings") / 1024)
    bmus = SelfOrganizingMap().fit_predict(people)
    assert (SelfOrganizingMap().fit_predict(in_thousands) == bmus).all()


def test_the_order_of_columns_does_not_matter():
    # These load equally and oppositely on the first component, so neither can set its sign.
    rise, other = np.random.default_rng(0).exponential(size=(2, 200))
    x = np.column_stack([rise, -rise, other / 2])
    swapped = SelfOrganizingMap().fit_predict(x[:, [1, 0, 2]])
    assert (swapped == SelfOrganizingMap().fit_predict(x)).all()


def test_missing_values_of_every_type_are_imputed_in_that_type(people):
    names = ["age", "work", "owner", "joined", "wakes"]
    incomplete = people.with_columns(
        pl.when(pl.col("id") != 4 * n).then(name).alias(name) for n, name in enumerate(names)
    )
    filled = SelfOrganizingMap().fit(incomplete).fill(incomplete)
    assert filled.schema == people.schema
    age, work, owner, joined, wakes = (filled[name][4 * n] for n, name in enumerate(names))
    assert (work, owner, wakes.hour) == ("retired", True, 5)
    assert (age, joined.year) == pytest.approx((70, 1990), abs=2)


def test_a_new_label_is_unusual_and_an_empty_row_has_no_bmu(people):
    som = SelfOrganizingMap().fit(people.select("age", "work"))
    rows = pl.DataFrame({"age": [70, 70, 70, None], "work": ["retired", None, "pilot", None]})
    known, gap, new, empty = som.place(rows).to_dicts()
    assert new["unusualness"] > 5 * max(known["unusualness"], gap["unusualness"])
    assert set(empty.values()) == {None}
    assert som.predict(rows)[-1] == -1
    assert som.fill(rows)["work"].to_list() == ["retired", "retired", "pilot", "clerk"]


def test_pandas_frames_are_taken_like_polars(people):
    columns = people.select("age", "savings", "work").to_dict(as_series=False)
    bmus = [SelfOrganizingMap().fit_predict(form(columns)) for form in (pd.DataFrame, pl.DataFrame)]
    assert (bmus[0] == bmus[1]).all()


@pytest.mark.parametrize("size", [7, 500])
def test_partial_fit_makes_as_good_a_map(size):
    x, planted = make_blobs(4000, 5, centers=4, random_state=0)
    som = SelfOrganizingMap((8, 8), random_state=0)
    for start in range(0, len(x), size):
        som.partial_fit(x[start : start + size])
    assert som.quantization_error(x) < 1.05 * SelfOrganizingMap((8, 8)).fit(x).quantization_error(x)
    assert adjusted_rand_score(planted, som.place(x)["cluster"]) > 0.99


@pytest.mark.parametrize("as_table", [True, False])
def test_a_saved_or_pickled_map_predicts_alike(people, as_table, tmp_path):
    rows = people if as_table else people.select("age", "savings").to_numpy()
    som = SelfOrganizingMap(label="kind" if as_table else None).fit(rows)
    som.save(tmp_path / "map.bouton")
    loaded = bouton.load(tmp_path / "map.bouton")
    assert (loaded.clusters, loaded.labels) == (som.clusters_, som.map_.labels)
    for other in loaded, pickle.loads(pickle.dumps(som)):
        assert other.place(rows).equals(som.place(rows))


def test_a_file_whose_arrays_do_not_fit_its_grid_is_refused(tmp_path):
    saved = SelfOrganizingMap((3, 3)).fit(load_iris().data).map_.to_saved()
    saved.facts["grid"]["rows"] = 300
    write_model_file(tmp_path / "map.bouton", saved)
    with pytest.raises(InputError, match="not a model as bouton writes them"):
        bouton.load(tmp_path / "map.bouton")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "x", [[[1.0, 2]], [[3.0, 3]] * 9, [[0.0], [1], [2]], [[1, np.nan], [2, np.nan]]], ids=str
)
@pytest.mark.parametrize("shape", [None, (1, 1)])
def test_the_smallest_data_and_maps_work(x, shape):
    som = SelfOrganizingMap(shape).fit(x)
    assert np.isfinite(som.weights_).all()
    assert np.isfinite(som.place(x).to_numpy()).all()
    assert sum(cluster.rows for cluster in som.clusters_) == len(x)


def test_ctrl_c_leaves_the_map_so_far():
    def interrupt(done):
        if done >= 0.5:
            raise KeyboardInterrupt

    x = load_iris().data
    with pytest.raises(Interrupted) as caught:
        fit_map(read_map_data(x, ReadOptions()), MapOptions(epochs=10), progress=interrupt)
    assert (caught.value.result.epochs, caught.value.result.hits.sum()) == (5, 150)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shape": (5, 5), "wrap": True}, "even number of rows.*6x5"),
        ({"shape": (0, 5)}, "whole number"),
        ({"shape": 20}, "rows and columns"),
        ({"shape": {3, 4}}, "rows and columns"),
        ({"shape": (900, 900)}, "too large"),
        ({"shape": (2, 2), "clusters": 5}, "cannot hold 5 clusters"),
        ({"grid": "hexagon"}, "Did you mean 'hexagonal'"),
        ({"radius": 0.5}, "smaller final_radius"),
        ({"learning_rate": 2}, "at most 1"),
        ({"label": "kind"}, "no names"),
    ],
)
def test_wrong_options_name_their_cure(options, message):
    with pytest.raises(InputError, match=message):
        SelfOrganizingMap(**options).fit(load_iris().data)


@pytest.mark.parametrize(
    ("x", "message"),
    [([[1, 2], [3, np.inf]], r"X\[1, 1\] is infinite"), ([[np.nan]] * 3, "None of the rows")],
)
def test_wrong_rows_are_named(x, message):
    with pytest.raises(InputError, match=message):
        SelfOrganizingMap().fit(x)


def test_masked_values_are_missing():
    x = load_iris().data
    x[::7, 2] = -9999
    masked, with_nan = np.ma.masked_equal(x, -9999), np.where(x == -9999, np.nan, x)
    som = SelfOrganizingMap().fit(masked)
    assert np.array_equal(som.weights_, SelfOrganizingMap().fit(with_nan).weights_)
    assert np.array_equal(som.map_.fill(masked), som.fill(with_nan))
    with pytest.raises(InputError, match="real numbers"):
        som.map_.predict(x * 1j)


def test_the_estimator_ignores_and_keeps_columns(people):
    usual = set(SelfOrganizingMap().fit(people).map_.space.names)
    chosen = set(SelfOrganizingMap(ignore="age", keep=["id"]).fit(people).map_.space.names)
    assert (usual - chosen, chosen - usual) == ({"age"}, {"id"})
    streamed = SelfOrganizingMap(label="age", ignore=["id"]).partial_fit(people)
    assert not {"age", "id"} & set(streamed.map_.space.names)


def test_any_number_of_epochs_can_be_begun():
    def interrupt(done):
        raise KeyboardInterrupt

    with pytest.raises(Interrupted):
        fit_map(
            read_map_data(np.eye(3), ReadOptions()), MapOptions(epochs=10**14), progress=interrupt
        )
