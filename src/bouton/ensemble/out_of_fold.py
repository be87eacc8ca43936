"""`OutOfFold`: what each round predicts for the rows that its members held out."""

from collections.abc import Iterator, Sequence

import numpy as np

from bouton.core.arrays import Bools, Floats
from bouton.ensemble.folds import Split
from bouton.ensemble.members.base import Round
from bouton.ensemble.selection import select_weights
from bouton.objectives.calibration import calibrate
from bouton.objectives.head import OutputHead
from bouton.preprocessing.dataset import Dataset

# On more rows, fitting a few weights and a temperature flatters the score by under a thousandth.
_MOST_NESTED_ROWS = 5000
_ALL = slice(None)


class OutOfFold:
    """It weighs and calibrates the rounds. Unless it is to `select`, their weights are equal."""

    def __init__(
        self,
        dataset: Dataset,
        head: OutputHead,
        rounds: Sequence[Round],
        folds: Sequence[Split],
        most_rows: int,
        select: bool,
    ) -> None:
        rows = np.sort(np.concatenate([split.validation for split in folds]))
        if len(rows) > most_rows:
            rows = np.sort(np.random.default_rng(0).choice(rows, most_rows, replace=False))
        self.rows, self._head, self._select = rows, head, select
        self._y, self._weights = dataset.y[rows], dataset.training_weights[rows]
        self._exposure = dataset.exposure_of(rows)
        self._in_fold = [np.isin(rows, split.validation) for split in folds]
        self._logits = np.empty((len(rounds), len(rows), head.outputs))
        for fold, (split, in_fold) in enumerate(zip(folds, self._in_fold, strict=True)):
            inputs = dataset.inputs_for(split.train)[rows[in_fold]]
            for logits, members in zip(self._logits, rounds, strict=True):
                logits[in_fold] = members[fold].logits(inputs)
        families = [own[0].family for own in rounds]
        self._families = np.array(families)
        # A family's rounds divide its prior weight.
        self._prior = np.array([m.prior_weight / families.count(m.family) for m, *_ in rounds])

    def fit(self, seen: slice | Bools = _ALL) -> tuple[Floats, OutputHead]:
        """The rounds' shares and the calibrated head, as these rows choose them."""
        y, weights = self._y[seen], self._weights[seen]
        shares = np.full(len(self._logits), 1 / len(self._logits))
        if not weights.any():
            return shares, self._head
        if self._select:
            shares = select_weights(self._head, self._logits[:, seen], y, weights, self._prior)
        exposure = None if self._exposure is None else self._exposure[seen]
        return shares, calibrate(self._head, self._mixed(shares, seen), y, weights, exposure)

    def nested_logits(self, shares: Floats, calibrated: OutputHead) -> Floats:
        """Nested cross-validation: each fold's logits, by what the others would have chosen.

        They are on the scale of `calibrated`, which divides by its temperature and adds its bias.
        """
        logits, prior = self._mixed(shares), self._head.prior
        if len(self.rows) <= _MOST_NESTED_ROWS and len(self._in_fold) > 1:
            for in_fold in self._in_fold:
                own_shares, own_head = self.fit(~in_fold)
                tempered = own_head.tempered(self._mixed(own_shares, in_fold)) - calibrated.bias
                logits[in_fold] = prior + (tempered - prior) * calibrated.temperature
        return logits

    def by_family(self, shares: Floats) -> Iterator[tuple[str, float, OutputHead, Floats]]:
        """Each family's name and share, and the calibrated head and logits that it has alone."""
        for name in dict.fromkeys(self._families.tolist()):
            own = self._families == name
            # The rounds of a family that earned nothing count equally.
            logits = np.average(self._logits[own], axis=0, weights=shares[own] + 1e-9)
            head = calibrate(self._head, logits, self._y, self._weights, self._exposure)
            yield name, float(shares[own].sum()), head, logits

    def _mixed(self, shares: Floats, rows: slice | Bools = _ALL) -> Floats:
        return np.asarray(np.einsum("c,cro->ro", shares, self._logits[:, rows]))
