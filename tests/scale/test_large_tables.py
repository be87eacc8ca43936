"""Streaming, on small files: the sizes that choose it are made small."""

import errno
import gzip
import io
import json
import tempfile
import warnings

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import bouton
from bouton.cli.main import main
from bouton.core.errors import InputError
from bouton.core.notices import NoticeCollector
from bouton.ensemble.out_of_core import shards
from bouton.files import batches, sampling
from bouton.files import partitions as parts
from bouton.files.options import ReadOptions
from bouton.files.table import read
from bouton.preprocessing.dataset import TrainingData

QUICK = {"effort": "low", "hidden": "16", "epochs": 4, "threads": 1}
pytestmark = pytest.mark.filterwarnings("ignore::bouton.core.notices.BoutonWarning")


@pytest.fixture
def small(monkeypatch):
    monkeypatch.setattr(parts, "LARGE_BYTES", 1000)
    monkeypatch.setattr(batches, "BATCH_BYTES", 20_000)
    monkeypatch.setattr(sampling, "SAMPLE_ROWS", 600)
    monkeypatch.setattr(shards, "SHARD_BYTES", 10_000)


@pytest.fixture
def served(monkeypatch):
    """For each member, the targets of one epoch and those of the sample's rows that it may use."""
    found, load = [], TrainingData.load

    def spy(data, rows, training):
        source, row, targets = load(data, rows, training), 0, []
        is_streamed = training and isinstance(source, shards.ShardSource)
        while is_streamed and row < source.rows:
            part = source.block(7, row)
            assert part.start == row
            targets.append(part.targets[part.order].ravel())
            row += part.rows
        if is_streamed:
            held_out = np.delete(data.targets, rows, axis=0).ravel()
            found.append((np.concatenate(targets), held_out))
        return source

    monkeypatch.setattr(TrainingData, "load", spy)
    return found


def table(rows=5000, seed=0):
    rng = np.random.default_rng(seed)
    a, b = rng.normal(size=(2, rows)).round(4)
    kind = rng.choice(["red", "green", "blue"], rows)
    y = (a * b + (kind == "red") + rng.normal(0, 0.1, rows)).round(6)
    return pl.DataFrame({"a": a, "b": b, "kind": kind, "y": y})


def classes(rows=5000, seed=0):
    return table(rows, seed).with_columns(y=pl.when(pl.col("y") > 0.3).then(1).otherwise(0))


def saved(frame, path):
    frame.write_parquet(path) if path.suffix == ".parquet" else frame.write_csv(path)
    return path


def text(cell, top="id,note,x\n", end="\n", separator=","):
    return top + "".join(separator.join([str(n), cell(n), str(n % 7)]) + end for n in range(6000))


TEXTS = {
    "plain": text(lambda n: f"w{n % 5}"),
    "line ends in quotes": text(lambda n: '"one\n""two"", and\nthree"' if n % 3 else "w"),
    "inches": text(lambda n: '5" nail' if n == 2500 else "tack"),
    "titles and units": text(lambda n: "w", "Report\n\nid;note;x\n(no);;(cm)\n", "\r\n", ";"),
    "no header": text(lambda n: f"w{n % 5}", top=""),
    "one column with gaps": "x\n" + "".join(f"{n}.125\n\n\n" for n in range(9000)),
    "rows like notes": "x,a,b\n" + "1,2,3\n4,5,6.25\nlost,,\n" * 4000 + "1,2,3\n",
    "a note below": text(lambda n: f"é{n % 5}") + "\nSource: the survey",
    "short and empty rows": "x,a,b\n" + ("1,2,3\n" * 97 + "4,5\n,,\n6,7,8\n") * 150,
    "repeated headers": ("x,a,b\n" + "1,2,3\n" * 150) * 100,
}


def merged_notices(tables):
    collector = NoticeCollector()
    for batch in tables:
        collector.add(*batch.notices)
    return sorted(map(str, collector))


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize("name", TEXTS)
def test_batches_hold_the_rows_and_lines_of_the_whole_file(name, zipped, small, tmp_path):
    data = TEXTS[name].encode()
    (path := tmp_path / "t.csv").write_bytes(gzip.compress(data) if zipped else data)
    whole, found = read(path), list(batches.read_batches(path, ReadOptions(), {}))
    assert len(found) > 2
    assert_frame_equal(pl.concat([batch.frame for batch in found]), whole.raw)
    places = [batch.row_name(row) for batch in found for row in range(batch.frame.height)]
    assert places == [whole.row_name(row) for row in range(whole.frame.height)]
    assert merged_notices(found) == sorted(map(str, whole.notices))


def test_notices_of_a_folder_are_merged_over_its_parts(tmp_path):
    for part in range(8):
        (tmp_path / f"{part}.csv").write_text("Title\na,b\n1,2\n3,4\n5,?\n")
    listed = ", ".join(f"line 1 of {part}.csv" for part in range(5))
    titles, markers = whole = sorted(map(str, read(tmp_path).notices))
    assert titles.startswith(f"{tmp_path}: left out {listed} and 3 more ('Title') above the table.")
    assert markers.endswith("'?' in 'b' (8).")
    assert merged_notices(map(read, batches.read_batches(tmp_path, ReadOptions(), {}))) == whole


def test_an_error_far_down_names_its_true_line(small, tmp_path):
    (path := tmp_path / "t.csv").write_text(text(lambda n: "a,b" if n == 5000 else "a"))
    with pytest.raises(InputError, match="more cells in line 5002 than the 3 names in line 1"):
        bouton.train(path, "x")


def test_a_cut_gzip_file_is_named(small, tmp_path):
    data = gzip.compress(table().write_csv().encode())
    (path := tmp_path / "t.csv.gz").write_bytes(data[:-100])
    with pytest.raises(InputError, match="damaged or cut gzip"):
        bouton.train(path, "y")


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_a_sorted_file_trains_as_well_as_a_table_in_memory(suffix, small, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    path, fresh = saved(classes().sort("y"), tmp_path / f"t{suffix}"), classes(seed=1)
    streamed, held = (bouton.train(data, "y", **QUICK) for data in (path, classes()))
    assert (streamed.summary.rows, streamed.summary.held_out.rows) == (5000, 600)
    accuracy, wanted = (model.evaluate(fresh).scores["accuracy"] for model in (streamed, held))
    assert accuracy > max(wanted - 0.015, 0.9)
    assert list(tmp_path.iterdir()) == [path]


def test_a_member_learns_every_row_once_but_those_that_it_holds_out(small, served, tmp_path):
    rows = table().unique("y", maintain_order=True)
    model = bouton.train(saved(rows, tmp_path / "t.csv"), "y", **QUICK)
    head = model.ensemble.head
    assert tuple(np.ravel(model.trends.seen)) == (rows["y"].min(), rows["y"].max())
    assert len(served) == 5
    for learned, held_out in served:
        assert len(held_out) == 120
        both = np.sort(np.concatenate([learned, held_out]))
        assert np.array_equal(both, np.sort(head.training_targets(rows["y"].to_numpy())))


@pytest.mark.parametrize("family", ["copies", "groups", "few groups"])
def test_the_kin_of_a_held_out_row_are_held_out_too(family, small, served, tmp_path):
    originals = table(8 if family == "few groups" else 1000).with_row_index("who")
    rows = originals.sample(5000, with_replacement=True, seed=0)
    if family == "copies":
        rows, options = rows.drop("who"), {}
    else:
        rows, options = rows.with_columns(a=table()["a"]), {"group": "who"}
    bouton.train(saved(rows, tmp_path / "t.csv"), "y", **QUICK, **options)
    for learned, held_out in served:
        assert len(held_out)
        assert set(learned).isdisjoint(held_out)
        assert len(learned) > 3000


@pytest.mark.parametrize("dated", [False, True])
def test_the_check_on_change_over_time_sees_no_late_row(dated, small, served, tmp_path):
    rows = table().with_columns(y=pl.col("a") + 10 * (pl.int_range(5000) >= 4300))
    if dated:
        rows = rows.with_columns(day=pl.int_range(5000).cast(pl.Date)).sample(
            5000, shuffle=True, seed=0
        )
    model = bouton.train(saved(rows, tmp_path / "t.csv"), "y", **QUICK)
    jump = model.ensemble.head.training_targets(np.array([5.0]))
    assert [bool((learned > jump).any()) for learned, _ in served] == [True] * 5 + [False]
    assert model.summary.latest.rows == 120


def test_a_class_too_rare_for_the_sample_is_known(small, tmp_path):
    labels = ["no"] * 5000
    labels[4000] = labels[4001] = "yes"
    path = saved(table().with_columns(y=pl.Series(labels)), tmp_path / "t.csv")
    model = bouton.train(path, "y", **QUICK)
    assert model.classes == ["no", "yes"]
    assert model.summary.held_out.rows == 600
    assert not any("Only one row" in warning for warning in model.summary.warnings)


def test_weights_count_and_whole_batches_may_be_void(small, tmp_path):
    rows = table().with_columns(
        y=pl.when(pl.int_range(5000) >= 1500).then(pl.int_range(5000) % 2),
        w=(pl.int_range(5000) < 3500) * (1 + 2 * (pl.int_range(5000) % 2)),
    )
    options = QUICK | {"sample_weight": "w", "class_weight": "1=3", "epochs": 10, "hidden": "none"}
    model = bouton.train(saved(rows, tmp_path / "t.csv"), "y", **options)
    assert model.summary.rows == 2000
    assert model.predict_proba(table())[:, 1].mean() == pytest.approx(0.9, abs=0.03)


def test_a_small_folder_gives_the_model_of_one_file(tmp_path):
    rows = table(1200)
    (folder := tmp_path / "parts").mkdir()
    (folder / "_SUCCESS").touch()
    saved(rows.clear(), folder / "empty.csv")
    for number, part in enumerate(rows.iter_slices(100)):
        saved(part.select(rows.columns[:: -1 if number else 1]), folder / f"part-{number}.csv")
    one, many = (bouton.train(d, "y", **QUICK) for d in (saved(rows, tmp_path / "t.csv"), folder))
    assert np.array_equal(one.predict(rows), many.predict(folder))
    assert bouton.read_table(folder).equals(bouton.read_table(tmp_path / "t.csv"))
    saved(rows.rename({"b": "c"}), folder / "part-12.csv")
    with pytest.raises(InputError, match=r"part-12\.csv differs .* 'b', 'c'"):
        bouton.train(folder, "y")


def test_a_full_disk_names_its_cure(small, tmp_path, monkeypatch):
    class Full(io.BytesIO):
        def write(self, data):
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **_: Full())
    with pytest.raises(InputError, match=r"No space left.*TMPDIR"):
        bouton.train(saved(table(), tmp_path / "t.csv"), "y", **QUICK)


@pytest.fixture(scope="module")
def model_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "m.bouton"
    with warnings.catch_warnings(action="ignore"):
        bouton.train(classes(), "y", **QUICK).save(path)
    return str(path)


@pytest.mark.parametrize(
    "command",
    ["predict", "predict -o a.csv.gz", "predict -o a.parquet", "predict --json", "evaluate --json"],
)
def test_answers_and_counts_are_those_of_the_whole_table(
    command, model_file, tmp_path, monkeypatch, capsys, request
):
    monkeypatch.chdir(tmp_path)
    row = pl.int_range(5000)
    classes(seed=2).with_columns(
        a=pl.when(row % 50 == 0).then(pl.lit("NA")).otherwise(pl.col("a").cast(pl.String)),
        kind=pl.when(row % 70 == 0).then(pl.lit("pink")).otherwise("kind"),
        y=pl.when(row < 3000).then("y"),
    ).write_csv("t.csv")

    def run():
        verb, *flags = command.split()
        assert main([verb, model_file, "t.csv", *flags]) == 0
        out, err = capsys.readouterr()
        return read(flags[1]).frame.rows() if "-o" in flags else out, sorted(err.splitlines())

    whole = run()
    request.getfixturevalue("small")
    assert run() == whole
    assert any("72 cells with a new" in line for line in whole[1])
    assert "evaluate" not in command or json.loads(whole[0])["rows"] == 3000


def test_a_fault_in_a_late_batch_leaves_no_output(model_file, small, tmp_path):
    (path := tmp_path / "t.csv").write_text(classes().write_csv() + "1,2,red,0,extra\n")
    assert main(["predict", model_file, str(path), "-o", str(tmp_path / "a.csv")]) == 2
    assert list(tmp_path.iterdir()) == [path]


def spoiled(rows, name, cells):
    return rows.with_columns(rows[name].cast(pl.String).scatter(list(cells), list(cells.values())))


def test_training_counts_markers_and_left_out_rows_over_the_whole_table(small, tmp_path, caplog):
    rows = spoiled(table(), "a", dict.fromkeys((11, 2222, 4444), "oops") | {3333: "slip"})
    rows = spoiled(rows, "y", dict.fromkeys(range(7, 5000, 100), "n/a"))
    rows = rows.with_columns(w=(pl.int_range(5000) % 50 > 0).cast(int))
    bouton.train(saved(rows, tmp_path / "t.csv"), "y", sample_weight="w", **QUICK)
    (markers,) = (notice for notice in caplog.messages if "read as missing" in notice)
    for count in "'oops' in 'a' (3)", "'slip' in 'a' (1)", "'n/a' in 'y' (50)":
        assert count in markers
    assert sum("'slip' (line 3335)" in notice for notice in caplog.messages) == 1
    assert sorted(notice for notice in caplog.messages if notice.startswith("Left out")) == [
        "Left out 100 rows of weight 0.",
        "Left out 50 rows without a target, first line 9.",
    ]


def test_a_wild_target_outside_the_sample_is_named_and_does_little_harm(small, tmp_path):
    path = saved(spoiled(table(), "y", {3000: "1e300"}), tmp_path / "t.csv")
    with pytest.warns(UserWarning, match="extreme in 1 row, first line 3002"):
        model = bouton.train(path, "y", **QUICK)
    assert model.evaluate(table(seed=1)).scores["r2"] > 0.8


def test_no_command_writes_over_a_part(model_file, tmp_path, capsys):
    before = (part := saved(classes(50), tmp_path / "1.csv")).read_bytes()
    for words in ["predict", model_file], ["evaluate", model_file], ["train", "--target", "y"]:
        assert main([*words, str(tmp_path), "-o", str(part)]) == 2
        assert "is part of the input" in " ".join(capsys.readouterr().err.split())
    assert part.read_bytes() == before


def test_files_that_are_not_read_are_named_once(tmp_path, caplog):
    for name in "1.csv", "2.csv", "3.txt", "_SUCCESS":
        saved(table(50), tmp_path / name)
    bouton.train(tmp_path, "y", **QUICK).predict(tmp_path)
    skipped = [notice for notice in caplog.messages if notice.startswith("Skipped 1 file")]
    assert [notice[-8:] for notice in skipped] == ["'3.txt'."] * 2


@pytest.mark.parametrize(
    ("name", "change", "options", "message"),
    [
        ("2.csv", {}, {"separator": ";", "decimal_comma": True}, r"2\.csv has decimal commas"),
        ("2.csv", {}, {"include_header": False}, r"2\.csv has no header"),
        ("1.csv", {}, {}, "one part twice"),
        ("2.parquet", {"kind": pl.concat_list("kind")}, {}, "'kind' is List"),
        ("2.parquet", {"day": pl.col("day").dt.replace_time_zone("UTC")}, {}, "'day' is Datetime"),
        ("2.parquet", {"day": pl.col("day").cast(pl.Int64)}, {}, "'day' is Int64"),
        ("year=2/2.parquet", {}, {}, "without subfolders"),
    ],
)
def test_parts_that_make_no_one_table_are_refused(name, change, options, message, tmp_path):
    rows = table(50).with_columns(day=pl.int_range(50).cast(pl.Date).cast(pl.Datetime))
    saved(rows, tmp_path / "1.parquet")
    (path := tmp_path / name).parent.mkdir(exist_ok=True)
    rows.write_csv(path, **options) if options else saved(rows.with_columns(**change), path)
    with pytest.raises(InputError, match=message):
        bouton.train(tmp_path, "y", **QUICK)


def test_parts_may_differ_in_form_and_in_width_of_type(tmp_path):
    rows = table(150)
    saved(rows[:50], tmp_path / "1.parquet")
    rows[50:100].write_csv(tmp_path / "2.tsv", separator="\t")
    saved(rows[100:].cast({"a": pl.Float32, "kind": pl.Categorical}), tmp_path / "3.parquet")
    model = bouton.train(tmp_path, "y", **QUICK)
    assert model.summary.rows == 150
    assert model.predict(tmp_path) == pytest.approx(model.predict(rows), abs=1e-4)


def test_a_streamed_table_trains_with_its_exposure_and_matches_its_total(small, tmp_path, served):
    rng, path = np.random.default_rng(0), tmp_path / "claims.csv"
    x, years = rng.random(6000), rng.uniform(0.1, 2, 6000)
    rows = pl.DataFrame({"x": x, "years": years, "claims": rng.poisson(years * np.exp(2 * x - 2))})
    rows.write_csv(path)
    model = bouton.train(path, "claims", loss="poisson", exposure="years", **QUICK)
    assert len(served[0][0]) > 5000
    assert model.predict(rows).sum() == pytest.approx(rows["claims"].sum(), rel=0.04)
    rates = model.predict({"x": [0.2, 0.8], "years": [1, 1]})
    assert rates == pytest.approx(np.exp([-1.6, -0.4]), rel=0.15)
    pl.concat([rows, rows[:1].with_columns(years=0.0)]).write_csv(path)
    with pytest.raises(InputError, match="'years' must be above 0"):
        bouton.train(path, "claims", loss="poisson", exposure="years", **QUICK)
