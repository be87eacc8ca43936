"""Workers that are forked from a process which has used Polars."""

import json
import socket
import subprocess
import sys
import urllib.request
from importlib.util import find_spec

import pytest
from examples import QUICK, houses

import bouton

pytestmark = [
    pytest.mark.skipif(sys.platform == "win32", reason="Windows has no fork"),
    pytest.mark.filterwarnings("ignore::bouton.core.notices.BoutonWarning"),
]

REQUESTS = [
    {"area": 70.0, "district": "north", "garden": True},
    {"area": None, "district": "North ", "garden": "yes"},
    {"area": "1,070.5", "district": "west", "garden": 0},
    [{"area": 50, "district": None, "garden": False}, {"area": 60, "district": "south"}],
    {"area": [70.0, 80.0] * 3000, "district": ["north", "?"] * 3000, "garden": True},
    [[70, "old town", True]],
]
APP = """
import json, bouton

model = bouton.load("houses.bouton")
model.predict("houses.csv")

def app(environ, start_response):
    rows = json.loads(environ["wsgi.input"].read())
    start_response("200 OK", [])
    answers = model.predict(rows), *model.predict_range(rows)
    return [json.dumps([answer.tolist() for answer in answers]).encode()]
"""
IN_A_CHILD = """
import os, signal, sys, traceback, warnings, numpy as np, polars as pl, bouton
warnings.simplefilter("ignore")
{before}
for call in {calls!r}:
    if not os.fork():
        signal.alarm(30)
        try:
            eval(call)
            os.write(1, b"works\\n")
        except bouton.InputError as error:
            os.write(1, b"refused\\n" if "spawn" in str(error) else str(error).encode())
        except BaseException:
            traceback.print_exc()
        os._exit(0)
    if os.wait()[1]:
        os.write(1, b"hangs\\n")
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("serving")
    houses().write_csv(folder / "houses.csv")
    bouton.train(houses(), "price", **QUICK).save(folder / "houses.bouton")
    return folder


def in_children(folder, before, calls):
    code = IN_A_CHILD.format(before=before, calls=list(calls))
    done = subprocess.run([sys.executable, "-c", code], cwd=folder, capture_output=True, text=True)
    assert dict(zip(calls, done.stdout.splitlines(), strict=False)) == calls, done.stderr


def test_gunicorn_with_preload_answers_every_request(folder):
    pytest.importorskip("gunicorn")
    (folder / "site_app.py").write_text(APP)
    model = bouton.load(folder / "houses.bouton")
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        words = [
            "--preload",
            "--workers=2",
            "--no-control-socket",
            f"--bind=fd://{listener.fileno()}",
        ]
        command = [sys.executable, "-m", "gunicorn", *words, "site_app:app"]
        with subprocess.Popen(command, cwd=folder, pass_fds=[listener.fileno()]) as server:
            try:
                for rows in REQUESTS:
                    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
                    with direct.open(url, json.dumps(rows).encode(), timeout=60) as response:
                        answers = json.load(response)
                    table = model.predict_table(rows, 0.9)
                    assert answers == [
                        table[f"{end}_price"].to_list() for end in ("predicted", "low", "high")
                    ]
            finally:
                server.terminate()


def test_each_call_works_or_is_refused_at_once(folder):
    before = """
import pandas as pd
model, row = bouton.load("houses.bouton"), {"area": None, "district": "x", "garden": 1}
x = np.random.default_rng(0).normal(size=(60, 2))
frame, quick = pl.read_csv("houses.csv"), {"hidden": (4,), "epochs": 2, "members": 1}
classifier = bouton.Classifier(**quick).fit(x, x[:, 0] > 0)
regressor = bouton.Regressor(**quick).fit(pd.DataFrame(x, columns=["a", "b"]), x[:, 0])
som, route = bouton.SelfOrganizingMap().fit(x), bouton.route(x[:6] * 900)
"""
    works = [
        "model.predict(row, missing='x')",
        "som.predict(x)",
        "bouton.route(x[:6] * 900).length",
        "bouton.load('houses.bouton').predict_range(row)",
        "classifier.predict_proba(np.tile([[np.nan, 1e9]], (20_000, 1)))",
        "regressor.predict(pd.DataFrame({'a': [None], 'b': ['1,5']}))",
    ]
    refused = [
        "model.predict('houses.csv')",
        "model.predict(frame.lazy())",
        "model.predict(pl.DataFrame(row))",
        "model.predict_table(row)",
        "model.evaluate(frame)",
        "som.map_.predict_table(x)",
        "som.map_.place(x)",
        "route.save('route.csv')",
        *["model.to_onnx('houses.onnx')"] * bool(find_spec("onnxruntime")),
        "bouton.train(x, labels=x[:, 0])",
        "bouton.read_table('houses.csv')",
    ]
    in_children(folder, before, dict.fromkeys(works, "works") | dict.fromkeys(refused, "refused"))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lists a process's threads by name")
def test_a_parent_that_only_loads_and_predicts_rows_leaves_polars_usable(folder):
    before = "model = bouton.load('houses.bouton'); model.predict([['1,5', 'x', None]])"
    in_children(folder, before, {"model.predict_table('houses.csv')": "works"})
