"""Inspect a self-organising map, and see how well new rows fit it."""

from dataclasses import replace

from bouton.cli.inspecting.request import Findings, Request
from bouton.core.errors import InputError
from bouton.core.wording import plain_number
from bouton.display.page import Facts, Section
from bouton.maps.map import Map
from bouton.maps.report import map_facts, map_page, unusual_section
from bouton.maps.table_space import TableSpace


def examine(som: Map, request: Request) -> Findings:
    if request.trace.row is not None or request.damage.damage or request.damage.knock_out:
        raise InputError(
            f"{request.name} holds a map, which has no layers to trace or damage. To place rows "
            "on it, use bouton predict."
        )
    facts, sections, som.threads = map_facts(som), [], request.threads
    if request.data:
        taken, found = som.match(request.data, **request.reading)
        facts["scores"] = scores = som.scores_of(found)
        errors = [
            ("Quantisation error", plain_number(scores["quantization_error"]), ""),
            ("Topographic error", f"{scores['topographic_error']:.1%}", ""),
        ]
        sections.append(Section(f"On {request.data}", [Facts(errors)]))
        if isinstance(som.space, TableSpace):
            unusual = unusual_section(som, taken, som.places(taken, found))
            sections.append(replace(unusual, title="Its most unusual rows"))
    return Findings(map_page(som, *sections), facts)
