"""The traces and ablation tests that `inspect` runs on networks and on models alike."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from bouton.cli.inspecting.request import Request
from bouton.core.wording import score_name, score_text
from bouton.display.page import Block, Facts, Section
from bouton.network.inspection.ablation import DamageOptions, damage_blocks, measure_damage
from bouton.network.inspection.scoring import Scorer
from bouton.network.inspection.trace import Trace, trace_tables


class Diagnostics:
    """Collects each result twice: as a section of the page, and as facts for --json."""

    def __init__(self, request: Request) -> None:
        self._request, names = request, request.damage.knock_out
        self._without = f", without {', '.join(names)}" if names else ""
        self.sections: list[Section] = []
        self.facts: dict[str, Any] = {}

    def add_trace(self, trace: Trace, input_names: Sequence[str] = (), *opening: Block) -> None:
        data, row = self._request.data, self._request.trace.row
        which = f"row {row} of {data}" if data else row if len(str(row)) < 60 else "the given row"
        blocks = [*opening, *trace_tables(trace, input_names, self._request.trace.most)]
        self.sections.append(Section(f"Trace of {which}{self._without}", blocks))
        self.facts["trace"] = asdict(trace)

    def add_knock_out(self, intact: Scorer[Any], damaged: Scorer[Any]) -> None:
        name, before, after = intact.metric, intact.intact_score(), damaged.intact_score()
        fact = score_name(name), score_text(name, after), f"undamaged: {score_text(name, before)}"
        title = f"Evaluated on {self._request.data}{self._without}"
        self.sections.append(Section(title, [Facts([fact])]))
        names = self._request.damage.knock_out
        self.facts["knock_out"] = {"names": names, "score": name, "before": before, "after": after}

    def add_damage(self, scorer: Scorer[Any]) -> None:
        request = self._request
        options = DamageOptions(
            repeats=request.damage.repeats, seed=request.seed, progress=request.progress
        )
        found = measure_damage(scorer, options)
        self.sections.append(Section(f"Ablation test{self._without}", damage_blocks(found)))
        curves = {kind: curve._asdict() for kind, curve in found.curves.items()}
        self.facts["damage"] = asdict(found) | {"curves": curves}
