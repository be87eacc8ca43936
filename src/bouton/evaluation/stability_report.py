"""The section on each column's drift from training."""

from collections.abc import Mapping
from itertools import islice

import numpy as np

from bouton.core.errors import counted, listed
from bouton.core.wording import share_text
from bouton.display.page import Block, PageTable, Section
from bouton.evaluation.breakdown_report import picture
from bouton.evaluation.stability import Drift, drifted

_MOST_COLUMNS, _MOST_PICTURES = 60, 5


def drift_verdict(drift: Mapping[str, Drift], importance: Mapping[str, float]) -> str:
    columns, levels = counted(len(drift), "column"), [own.level for own in drift.values()]
    if "unknown" in levels:
        return (
            "This model holds no histograms of its training rows, so only missing cells and "
            "unseen values are compared. Train it again for the population stability index."
        )
    if names := drifted(drift):
        text = f"{len(names)} of {columns} drifted from training: {listed(names, most=5)}."
        if importance:
            share = sum(importance.get(name, 0) for name in names)
            text += f" That is {share:.0%} of the model's feature importance."
        return text
    if unclear := levels.count("unclear"):
        return (
            f"No drift is beyond chance. For {unclear} of {columns} the rows are too few to tell."
        )
    return f"None of the {columns} drifted from training."


def drift_section(drift: Mapping[str, Drift], importance: Mapping[str, float]) -> Section:
    if not drift:
        return Section("", [])
    shown, rows = dict(islice(drift.items(), _MOST_COLUMNS)), next(iter(drift.values())).rows
    blocks: list[Block] = [drift_verdict(drift, importance)]
    if names := drifted(drift):
        caption = "The longer a bar, the further that column's distribution has moved."
        blocks.append(picture("Drift by column", caption, "drift", drift))
    for name in names[:_MOST_PICTURES]:
        caption = f"The population stability index is {drift[name].psi:.2f}."
        blocks.append(picture(f"Distribution of {name}", caption, "distributions", drift[name]))
    blocks.append(_table(shown, len(drift) - len(shown)))
    return Section(f"Drift from training, in {counted(rows, 'row')}", blocks)


def _table(drift: Mapping[str, Drift], left_out: int) -> PageTable:
    columns = {
        "Column": ("l", list(drift)),
        "PSI": ("r", ["" if own.psi is None else f"{own.psi:.3f}" for own in drift.values()]),
        "Drift": ("l", ["" if own.psi is None else own.level for own in drift.values()]),
        "Missing": ("r", list(map(_missing, drift.values()))),
        "Unseen": ("r", [share_text(own.unseen) if own.unseen else "" for own in drift.values()]),
        "Largest change": ("r", list(map(_largest_change, drift.values()))),
    }
    caption = "Unseen are new labels, and values beyond the range of training."
    if any(columns["PSI"][1]):
        columns = {name: own for name, own in columns.items() if any(own[1])}
        caption = (
            "The population stability index (PSI) is moderate from 0.1 and large from 0.25, once "
            f"chance is allowed for. {caption if 'Unseen' in columns else ''}"
        ).strip()
    else:
        columns = {name: columns[name] for name in ("Column", "Missing", "Unseen")}
    if left_out:
        caption += f" --json has the other {counted(left_out, 'column')} too."
    sides, cells = zip(*columns.values(), strict=True)
    rows = list(zip(*cells, strict=True))
    return PageTable(list(columns), rows, "".join(sides), caption=caption, wide=True)


def _missing(drift: Drift) -> str:
    if (before := drift.missing_in_training) == 0 == drift.missing:
        return ""
    return f"{'some' if before is None else share_text(before)} → {share_text(drift.missing)}"


def _largest_change(drift: Drift) -> str:
    if drift.level not in ("large", "moderate"):
        return ""
    before, now = drift.shares_in_training, drift.shares
    index = int(np.argmax(np.abs(np.subtract(now, before))))
    return f"{drift.bins[index]}: {share_text(before[index])} → {share_text(now[index])}"
