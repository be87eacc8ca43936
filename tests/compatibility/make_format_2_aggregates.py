"""How format_2/table_aggregates.bouton was made. This must not be run again.

It holds the histograms that drift is measured from, and the aggregates behind a report.

It was run from tests/, as `python -m compatibility.make_format_2_aggregates`.
"""

import json

from compatibility.answers import FORMAT_2, ask
from compatibility.make_format_2 import table

import bouton


def main():
    path = FORMAT_2 / "table_aggregates.bouton"
    rows = table(200, 1).select("age", "band", "price")
    options = {"hidden": [4], "members": 2, "learning_rate": 0.02, "threads": 1}
    with path.with_suffix(".answers.json").open("x") as answers:
        bouton.train(rows, "price", **options).save(path)
        print(json.dumps(ask(path.stem, bouton.load(path)), separators=(",", ":")), file=answers)


if __name__ == "__main__":
    main()
