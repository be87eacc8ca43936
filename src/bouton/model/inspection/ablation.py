"""Ablation (damage) tests of the networks among a model's members."""

from collections.abc import Iterable, Mapping
from typing import Any

from bouton.core.options import option_names, split_options
from bouton.files.options import ReadOptions
from bouton.model.base import BaseModel
from bouton.model.inspection.members import AnyModel, member_of, networks_of, with_members
from bouton.model.inspection.scoring import encode_rows, labelled_inputs, model_scorer
from bouton.network.inspection.ablation import Damage, DamageOptions, knock_out, measure_damage


def knock_out_of_model(model: AnyModel, names: Iterable[str], member: int) -> AnyModel:
    damaged, networks = knock_out(member_of(model, member), names), list(networks_of(model))
    networks[member - 1] = damaged
    return with_members(model, networks)


def damage_model(model: BaseModel, data: Any, keywords: Mapping[str, Any]) -> Damage:
    """Takes the `DamageOptions`, and the options of `Model.evaluate`."""
    for_data = ["labels", *option_names(ReadOptions)]
    (options,) = split_options(keywords, DamageOptions, also=for_data)
    reading = {name: keywords[name] for name in for_data if name in keywords}
    rows = labelled_inputs(model, encode_rows(model, data, labelled=True, **reading))
    return measure_damage(model_scorer(model, *rows), options)
