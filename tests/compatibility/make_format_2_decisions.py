"""How format_2/table_decisions.bouton was made. This must not be run again.

It holds a validation by time, costs, and the histogram that scores a new cut-off.

It was run from tests/, as `python -m compatibility.make_format_2_decisions`.
"""

import json

import polars as pl
from compatibility.answers import FORMAT_2, ask
from compatibility.make_format_2 import table

import bouton


def main():
    path = FORMAT_2 / "table_decisions.bouton"
    rows = table(200, 1).select("area", "listed", "grade").filter(pl.col("grade") != "B")
    options = {"hidden": [4], "members": 2, "learning_rate": 0.02, "threads": 1}
    with path.with_suffix(".answers.json").open("x") as answers:
        costs = "miss=3,false_alarm=1"
        bouton.train(rows, "grade", time="listed", costs=costs, **options).save(path)
        print(json.dumps(ask(path.stem, bouton.load(path)), separators=(",", ":")), file=answers)


if __name__ == "__main__":
    main()
