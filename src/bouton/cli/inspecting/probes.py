"""The findings that networks and models share, each as a section and as facts."""

from dataclasses import asdict
from typing import Any

from bouton.cli.inspecting.request import Request
from bouton.core.wording import score_name, score_text
from bouton.display.page import Block, Facts, Section
from bouton.explain.damage import measure_damage
from bouton.explain.exams import Exam
from bouton.network.network import Network
from bouton.network.trace import Trace
from bouton.report.networks import trace_blocks
from bouton.report.scores import damage_blocks


class Probes:
    """Gathers what the user asked for beyond the description."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self.sections: list[Section] = []
        self.facts: dict[str, Any] = {}

    def trace(self, trace: Trace, *opening: Block) -> None:
        row, without = self._request.tracing.row, self._without()
        data = self._request.data
        which = f"row {row} of {data}" if data else row if len(str(row)) < 60 else "the given row"
        blocks = [*opening, *trace_blocks(trace, self._request.tracing.most)]
        self.sections.append(Section(f"The trace of {which}{without}", blocks))
        self.facts["trace"] = asdict(trace)

    def knock_out(self, whole: Exam, damaged: Exam) -> None:
        before, after = (e.grade(e.networks, e.inputs, e.truth) for e in (whole, damaged))
        name, names = whole.score, list(self._request.damaging.knock_out)
        fact = score_name(name), score_text(name, after), f"undamaged: {score_text(name, before)}"
        self.sections.append(Section(f"On {self._request.data}{self._without()}", [Facts([fact])]))
        self.facts["knock_out"] = {"names": names, "score": name, "before": before, "after": after}

    def damage(self, exam: Exam) -> None:
        request = self._request
        found = measure_damage(
            exam, repeats=request.damaging.repeats, seed=request.seed, progress=request.progress
        )
        self.sections.append(Section(f"Fault tolerance{self._without()}", damage_blocks(found)))
        curves = {kind: curve._asdict() for kind, curve in found.curves.items()}
        self.facts["damage"] = asdict(found) | {"curves": curves}

    def _without(self) -> str:
        names = self._request.damaging.knock_out
        return f", without {', '.join(names)}" if names else ""


def network_facts(network: Network) -> dict[str, Any]:
    architecture = network.architecture
    return {
        "layers": architecture.widths,
        "activations": architecture.activations,
        "parameters": architecture.parameter_count,
    }
