"""How format_2/table_tweedie.bouton and table_quantile.bouton were made. Never run it again.

They hold a loss with its parameter, a bias, and in the first an exposure and a log link's trends.

It was run from tests/, as `python -m compatibility.make_format_2_losses`.
"""

import json

from compatibility.answers import FORMAT_2, ask
from compatibility.make_format_2 import table

import bouton

LOSSES = {"tweedie": {"power": 1.3, "exposure": "zone"}, "quantile": {"quantile": 0.9}}


def main():
    rows = table(200, 1).select("area", "band", "zone", "price")
    small = {"hidden": [4], "members": 2, "learning_rate": 0.02, "threads": 1}
    for loss, options in LOSSES.items():
        path = FORMAT_2 / f"table_{loss}.bouton"
        with path.with_suffix(".answers.json").open("x") as answers:
            bouton.train(rows, "price", loss=loss, **options, **small).save(path)
            found = ask(path.stem, bouton.load(path))
            print(json.dumps(found, separators=(",", ":")), file=answers)


if __name__ == "__main__":
    main()
