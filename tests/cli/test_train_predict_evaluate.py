import datetime as dt
import io
import json
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from examples import QUICK, houses, sales

import bouton
from bouton.cli.main import main

TRAIN = "train sales.csv --target dear --hidden 32 --epochs 25"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sales().write_csv("sales.csv")


@pytest.fixture
def run(capsys):
    def run(line, status=0):
        assert main(line.split()) == status
        return capsys.readouterr()

    return run


def test_the_three_commands_agree_with_python(run):
    model = bouton.train("sales.csv", "dear", **QUICK)
    summary = run(TRAIN).out
    for words in (
        "classification",
        "category: ",
        f"{model.scores['accuracy']:.1%}",
        "positive class is 'yes'",
    ):
        assert words in summary
    assert "bouton predict sales.bouton" in summary
    assert json.loads(run(f"{TRAIN} --json").out)["scores"] == model.scores
    assert Path("sales-2.bouton").exists(), "a model that was not named replaces nothing"

    Path("new.csv").write_text(
        'id,garden,area,district\n007,true,190.50,north\n"a,b",false,35,south\n'
    )
    answers = pl.read_csv(io.StringIO(run("predict sales.bouton new.csv").out), infer_schema=False)
    assert answers.columns == [
        "id",
        "garden",
        "area",
        "district",
        "predicted_dear",
        "probability_no",
        "probability_yes",
    ]
    assert answers["id", "area", "predicted_dear"].rows() == [
        ("007", "190.50", "yes"),
        ("a,b", "35", "no"),
    ]
    np.testing.assert_allclose(
        answers["probability_yes"].cast(float), model.predict_proba("new.csv")[:, 1], rtol=1e-6
    )
    assert (
        json.loads(run("evaluate sales.bouton sales.csv --json").out)["scores"]
        == model.evaluate("sales.csv").scores
    )


def test_predict_adds_ranges_on_request_and_leaves_earlier_answers(run):
    houses().write_parquet("houses.parquet")
    run("train houses.parquet --target price --epochs 2 --effort low")
    assert run("predict houses.bouton houses.parquet -o once.csv --quiet") == ("", "")
    run("predict houses.bouton once.csv -o twice.csv --coverage 0.9")
    added = pl.read_csv("twice.csv").columns[4:]
    assert added == ["predicted_price", "predicted_price_new", "low_price", "high_price"]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("train absent.csv --target dear", "absent.csv"),
        ("train sales.csv --target deer", "Did you mean 'dear'"),
        ("train sales.csv", "'area', 'district'"),
        (f"{TRAIN} --threads 0", "threads"),
        (f"{TRAIN} --seed x", "--seed"),
        (f"{TRAIN} --nonsense", "--nonsense"),
        (f"{TRAIN} -o sales.csv", "sales.csv"),
        ("train sales.csv --target dear --epochs 999999999 -o no/such/folder.bouton", "no/such"),
        ("predict sales.csv sales.csv", "not a bouton model"),
        ("demo reign", "rain"),
    ],
)
def test_a_mistake_gets_a_short_message_and_status_2(run, line, words):
    before = Path("sales.csv").read_bytes()
    printed = run(line, status=2)
    assert printed.out == ""
    assert words in printed.err
    assert len(printed.err) < 400
    assert Path("sales.csv").read_bytes() == before


def test_json_is_strict_where_a_cell_is_not_finite(run):
    run(f"{TRAIN} --effort low")
    sales(2).with_columns(extra=pl.Series([np.nan, np.inf])).write_parquet("new.parquet")
    printed = json.loads(
        run("predict sales.bouton new.parquet --json").out, parse_constant=pytest.fail
    )
    assert [row["extra"] for row in printed["predictions"]] == [None, None]


def test_names_from_a_file_cannot_steer_the_terminal(run):
    sales().rename({"area": "[red]a\x1b[2J"}).write_parquet("odd.parquet")
    printed = run("train odd.parquet --target dear --epochs 1 --effort low").out
    assert "[red]a" in printed
    assert "\x1b" not in printed


def test_the_rain_demo_beats_guessing_and_leaves_its_files(run, few_frames):
    printed = run("demo").out
    assert Path("bouton-demo/rain-learning.gif").exists()
    assert f"$ bouton train {Path('bouton-demo/rain.csv')} --target rain_in_an_hour" in printed
    assert "National Renewable Energy Laboratory" in printed
    model = bouton.load("bouton-demo/rain.bouton")
    assert model.scores["brier"] < 0.75 * model.baseline["brier"]
    clear, cloudy, raining = model.predict_proba("bouton-demo/skies.csv")[:, 1]
    assert clear < cloudy < raining


@pytest.mark.parametrize(
    ("line", "unwanted"),
    [
        ("--help", "numba sklearn polars"),
        ("train --help", "numba sklearn"),
        (TRAIN, "sklearn matplotlib pandas bouton.preprocessing.kernels.text"),
    ],
)
def test_a_command_imports_only_what_it_needs(line, unwanted):
    program = "import sys; from bouton.cli.main import main; assert not main(); print(*sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", program, *line.split()], capture_output=True, text=True, check=True
    )
    assert not set(unwanted.split()) & set(done.stdout.splitlines()[-1].split())


def test_serving_a_row_imports_neither_a_compiler_nor_a_trainer():
    model, row = bouton.train(houses(), "price", effort="low"), houses().row(0, named=True)
    model.save("m.bouton")
    model.predict(row)  # Its kernels are then in the cache.
    program = f"import bouton, sys; bouton.load('m.bouton').predict({row}); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True)
    unwanted = b"numba.np.arrayobj scipy.special sklearn bouton.preprocessing.kernels.text"
    assert not set(unwanted.split()) & set(done.stdout.split())


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_saves_the_best_model_so_far_under_another_name(run):
    run(TRAIN)
    finished = Path("sales.bouton").read_bytes()
    program = (
        "import sys; from bouton.cli.main import main\n"
        "from bouton.network.trainer import Trainer\n"
        "slices = Trainer.slices\n"
        "Trainer.slices = lambda self, _: slices(self, lambda: print(flush=True))\n"
        "sys.exit(main())"
    )
    line = ["train", "sales.csv", "--target", "dear", "--epochs", "10000000", "-o", "sales.bouton"]
    with subprocess.Popen(
        [sys.executable, "-c", program, *line], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        told = process.communicate(timeout=60)[1].decode()
    assert process.returncode == 130
    assert "sales-interrupted.bouton" in told
    assert bouton.load("sales-interrupted.bouton").summary.stopped_by == "interrupted"
    assert Path("sales.bouton").read_bytes() == finished


def test_predict_keeps_the_inputs_names_and_gives_types_where_the_format_has_them(run):
    run(TRAIN)
    Path("new.csv").write_text(
        "zip;AREA;District;garden;sold;rooms\n"
        + "00501;190,50;NORTH;true;31.01.2024;3\n" * 10
        + "10001;?;south;false;01.02.2024;ask\n"
    )
    names = ["zip", "AREA", "District", "garden", "sold", "rooms"]
    as_text = pl.read_csv(io.StringIO(run("predict sales.bouton new.csv").out), infer_schema=False)
    assert as_text.columns[:6] == names
    assert as_text.row(0)[:6] == ("00501", "190,50", "NORTH", "true", "31.01.2024", "3")

    for name in "answers.parquet", "answers.jsonl":
        run(f"predict sales.bouton new.csv -o {name}")
    typed = pl.read_parquet("answers.parquet")[names]
    assert typed.row(0) == ("00501", 190.5, "NORTH", "true", dt.date(2024, 1, 31), "3")
    assert typed.row(-1) == ("10001", None, "south", "false", dt.date(2024, 2, 1), "ask")
    lines = [json.loads(line) for line in Path("answers.jsonl").read_text("utf-8").splitlines()]
    printed = json.loads(run("predict sales.bouton new.csv --json").out)["predictions"]
    for first in lines[0], printed[0]:
        assert [first[name] for name in names[:5]] == [
            "00501",
            190.5,
            "NORTH",
            "true",
            "2024-01-31",
        ]


def test_a_part_without_a_value_does_not_decide_a_columns_type(run):
    run(TRAIN)
    Path("parts").mkdir()
    for number, rooms in enumerate(["", "3", "2.5"]):
        Path(f"parts/{number}.csv").write_text(
            f"area,district,garden,rooms\n80,north,true,{rooms}\n"
        )
    run("predict sales.bouton parts -o answers.parquet")
    assert pl.read_parquet("answers.parquet")["rooms"].to_list() == [None, 3, 2.5]


def test_the_program_trains_trees_without_loading_pandas():
    houses().write_csv("houses.csv")
    program = (
        "import sys; from bouton.__main__ import start; assert not start(); "
        "assert 'sklearn' in sys.modules and 'pandas' not in sys.modules"
    )
    line = "train houses.csv --target price --effort low --families trees"
    subprocess.run([sys.executable, "-c", program, *line.split()], capture_output=True, check=True)
