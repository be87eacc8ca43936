import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from examples import QUICK, sales
from PIL import Image

import bouton
from bouton.cli.main import main


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inspect")
    build = bouton.Network.from_weights
    build([[[0.35], [0.52], [0.02]]], [[1.5]]).save(folder / "one")
    build([[[1, 1], [1, 1]], [[1], [-1]]], [[0.5, 1.5], [0.5]]).save(folder / "xor")
    (folder / "xor.csv").write_text("a,b,xor\n0,0,0\n0,1,1\n1,0,1\n1,1,0\n")
    table = pl.concat([sales(), sales(1).with_columns(dear=pl.lit("once"))])
    table.write_csv(folder / "sales.csv")
    table.drop("dear").write_csv(folder / "new.csv")
    with pytest.warns(UserWarning, match="Only one row"):
        bouton.train(table, "dear", members=2, **QUICK).save(folder / "sales")
    return folder


@pytest.fixture
def inspect(folder, monkeypatch, capsys):
    monkeypatch.chdir(folder)

    def run(line, status=0):
        assert main(["inspect", *line.split()]) == status
        out, err = capsys.readouterr()
        return err if status else json.loads(out) if "--json" in line else " ".join(out.split())

    return run


def test_a_neurons_sum_threshold_and_output(inspect):
    assert "Neuron Sum Threshold Output 1:1 0.338 1.5 0" in inspect("one --row 0.8,0.1,0.3")


def test_a_target_adds_the_perceptron_rules_changes(inspect):
    shown = inspect("one --row -1,0,2 --target 1 --learning-rate 0.5")
    assert "0:1-1:1 -0.5 0:2-1:1 0 0:3-1:1 1" in shown


def test_a_model_shows_its_columns_layers_parameters_and_warnings(inspect):
    shown, model = inspect("sales"), bouton.load("sales")
    for fact in "district category", f"{model.summary.parameters:,} parameters", "softmax 3":
        assert fact in shown
    assert "Warning: Only one row shows 'once'" in shown
    assert inspect("sales --json")["columns"] == model.summary.columns


def test_a_row_is_the_same_by_number_by_name_and_by_position(inspect):
    area, district, garden, dear = sales().row(index := sales()["district"].index_of("north"))
    lines = (
        f"sales.csv --row {index + 1}",
        f"new.csv --row {index + 1} --target {dear}",
        f"--row {area},{district},{garden} --target {dear}",
        f"--row garden={garden},area={area},district=NORTH,dear={dear}",
    )
    first, *others = (inspect(f"sales {line} --member 2 --json")["trace"] for line in lines)
    assert others == [first] * 3
    expected = bouton.load("sales").trace(sales()[index], dear, member=2)
    assert first["layers"][0]["gradients"] == expected.layers[0].gradients.tolist()


def test_damage_at_random_and_by_name(inspect):
    facts = inspect("xor xor.csv --damage --repeats 20 --row 4 --json")
    neurons = facts["damage"]["curves"]["neurons"]
    assert neurons["shares"] == [0, 0.5, 1]
    assert [set(scores) for scores in neurons["scores"]] == [{1}, {0.5, 0.75}, {0.5}]
    assert facts["trace"]["layers"][0]["outputs"] == [1, 1]
    assert "Accuracy 75.0% undamaged: 100.0%" in inspect("xor xor.csv --knock-out 1:2")
    assert "Accuracy after damage" in inspect("sales sales.csv --damage --repeats 1")


def test_an_image_is_followed_without_a_label(inspect, folder):
    images = np.random.default_rng(0).integers(0, 256, (40, 4, 4), np.uint8)
    model = bouton.train(images, labels=["a", "b"] * 20, hidden=3, members=1, epochs=2)
    model.save("images")
    Image.fromarray(images[0]).save("first.png")
    estimates = inspect("images first.png --row 1 --json")["trace"]["estimates"]
    assert list(estimates.values()) == pytest.approx(model.predict_proba(images[:1])[0])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("sales --damage", "needs rows with known targets"),
        ("sales new.csv --damage", "needs the target column 'dear'"),
        ("sales sales.csv --row 0", "give 1 to 401"),
        ("sales --row area=80", "'district', 'garden'"),
        ("sales --target yes", "Give that row with --row"),
        ("sales --member 3", "only 2 networks"),
        ("one --row 1,2", "has 3 inputs, but --row has 2"),
        ("one --row 1,b,3", "needs numbers"),
        ("one xor.csv --damage", "3 inputs and then 1 target"),
        ("one sales.csv", "column 'district'"),
        ("xor --row 1,1 --target 0", "has no slope"),
        ("sales --report sales", "would replace the input"),
        ("sales --report same -o same", "both named same"),
    ],
)
def test_a_wrong_request_says_why(inspect, line, message):
    assert message in inspect(line, status=2)


def test_commands_that_draw_nothing_do_not_import_matplotlib(folder):
    program = (
        "import sys; from bouton.cli.main import main\n"
        "for line in 'train sales.csv --target dear --epochs 1 -o again', "
        "'evaluate sales sales.csv', 'inspect sales sales.csv --damage --repeats 1 --row 1':\n"
        "    assert main(line.split()) == 0\n"
        "assert not {'matplotlib', 'jinja2'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True, cwd=folder)
