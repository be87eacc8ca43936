"""Inspect a self-organising map, and see how well new rows fit it."""

from dataclasses import replace

from bouton.cli.inspecting.request import Findings, Request
from bouton.core.errors import InputError
from bouton.display.page import Facts, Section
from bouton.maps.map import Map
from bouton.maps.report import error_facts, map_json, map_page, outlier_section
from bouton.maps.table_space import TableSpace


def examine(som: Map, request: Request) -> Findings:
    if request.trace.row is not None or request.damage.damage or request.damage.knock_out:
        raise InputError(
            f"{request.name} holds a map, which has no layers to trace or damage. To place rows "
            "on it, use bouton predict."
        )
    facts, sections, som.threads = map_json(som), [], request.threads
    if request.data:
        rows, matches = som.match(request.data, **request.reading)
        facts["scores"] = scores = som.scores_of(matches)
        sections.append(Section(f"On {request.data}", [Facts(error_facts(scores))]))
        if isinstance(som.space, TableSpace):
            unusual = outlier_section(som, rows, som.placements(rows, matches))
            sections.append(replace(unusual, title="Its most unusual rows"))
    return Findings(map_page(som, *sections), facts)
