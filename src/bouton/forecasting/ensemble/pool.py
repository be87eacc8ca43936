"""The pool of members, which forecast the target less its outliers and known effects."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from bouton.core.arrays import Floats, Ints
from bouton.files.model_file import Saved, nest, unnest
from bouton.forecasting.data.time_series import TimeSeries
from bouton.forecasting.ensemble.known_effects import KnownEffects
from bouton.forecasting.ensemble.known_terms import Terms, is_unusual
from bouton.forecasting.ensemble.local_clock import on_local_clock, samples_on_local_clock
from bouton.forecasting.ensemble.members.base import ForecastMember
from bouton.forecasting.ensemble.members.registry import MEMBERS
from bouton.forecasting.ensemble.outliers import without_outliers
from bouton.forecasting.ensemble.volatility import Volatility
from bouton.forecasting.spec import ForecastSpec, Samples
from bouton.forecasting.task import Task


@dataclass(frozen=True)
class MemberPool:
    members: Mapping[str, ForecastMember]
    effects: KnownEffects | None

    @classmethod
    def fit(cls, task: Task, names: Sequence[str], earlier: "MemberPool | None") -> Self:
        data, effects, options = on_local_clock(task.data)[0], None, task.options
        if terms := [Terms.of(data, name) for name in task.layout.known]:
            until = data.first_origins(data.latest)
            effects = KnownEffects.fit(
                without_outliers(data, until, is_unusual(data, terms)), terms
            )
        task = task._replace(data=adjusted(data, data.latest, effects))
        costs = np.array([MEMBERS[name].cost for name in names])
        members, shares = {}, costs / costs.sum()
        for name, start, share in zip(names, np.cumsum(shares) - shares, shares, strict=True):
            own = task._replace(options=options.stage(float(start), float(share)))
            if member := MEMBERS[name].fit(own, earlier.members.get(name) if earlier else None):
                members[name] = member
            own.options.report(1)
        return cls(members, effects)

    def predict(
        self,
        data: TimeSeries,
        samples: Samples,
        spec: ForecastSpec,
        volatility: Volatility,
        threads: int | None,
    ) -> tuple[Floats, Floats]:
        """forecasts[sample, kind of member], with NaN for those it lacks; and the volatility."""
        local, asked = samples_on_local_clock(data, samples, spec)
        rest = adjusted(local, asked.origins, self.effects)
        forecasts = np.full((len(MEMBERS), len(samples.origins)), np.nan)
        for row, name in zip(forecasts, MEMBERS, strict=True):
            if name in self.members and len(row):
                row[:] = self.members[name].predict(rest, asked, threads)
        if self.effects:
            forecasts = self.effects.added_to(forecasts, data, samples)
        rest, asked = asked.with_context(rest, volatility.context_length)
        return forecasts.T, volatility.at(rest, asked.origins)

    def to_saved(self) -> Saved:
        parts = {name: member.to_saved() for name, member in self.members.items()}
        parts |= {"effects": self.effects.to_saved()} if self.effects else {}
        arrays = {k: a for name, part in parts.items() for k, a in nest(name, part.arrays).items()}
        return Saved("pool", {name: part.facts for name, part in parts.items()}, arrays)

    @classmethod
    def from_saved(cls, saved: Saved) -> Self:
        parts = {n: Saved(n, facts, unnest(n, saved.arrays)) for n, facts in saved.facts.items()}
        effects = KnownEffects.from_saved(parts.pop("effects")) if "effects" in parts else None
        return cls({name: MEMBERS[name].from_saved(part) for name, part in parts.items()}, effects)


def adjusted(data: TimeSeries, origins: Ints, effects: KnownEffects | None) -> TimeSeries:
    """The data as the members see it, for forecasts from these origins."""
    if effects:
        data = effects.removed_from(data, origins)
    return without_outliers(data, data.first_origins(origins))
