"""Hopfield's memory: every neuron feeds every other, and stored patterns are its resting states."""

import copy
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bouton.core.arrays import Floats
from bouton.core.checks import not_negative, one_of, require_memory, seeded, whole
from bouton.core.errors import InputError, counted, listed
from bouton.core.masks import with_nan_for_masked
from bouton.core.notices import warn
from bouton.files.atomic import PathLike
from bouton.files.model_file import Saved, write_model_file

RULES, UPDATES = ("projection", "hebb"), ("one", "all")
# A neuron whose input is this near to 0 stays as it is, so that rounding flips nothing.
_TIE = 1e-9
_GUESSES, _SWEEPS = 100, 100
_TURNS_AT_ONCE = 256


@dataclass(frozen=True)
class Recall:
    pattern: NDArray[Any]
    """The last state, in the shape and the values of the stored patterns."""
    energies: Floats
    """At the start and after each step. A step is one neuron's change, or that of all at once."""
    stopped_by: str
    """"settled"; "cycle", if it swings between two states; or "sweeps", at that limit."""
    nearest: int
    """The stored pattern that is most like it."""
    differences: int
    """In how many neurons it differs from that one."""

    @property
    def steps(self) -> int:
        return len(self.energies) - 1


class Hopfield:
    """A memory of patterns of 0 and 1, of -1 and 1, or of booleans, with a neuron for each value.

    Hebb's rule holds about 0.14 random patterns a neuron, and few that are alike. The projection
    rule holds any patterns that are linearly independent. With `update="one"`, neurons take turns
    in a random order and always settle; with "all", they change together and may swing.
    """

    weights: Floats
    """weights[neuron, neuron]: symmetric, and 0 from a neuron to itself."""
    patterns: NDArray[Any]

    def __init__(
        self, rule: str = "projection", update: str = "one", *, seed: int | None = 0
    ) -> None:
        self.rule, self.update = one_of("rule", rule, RULES), one_of("update", update, UPDATES)
        self.seed = None if seed is None else whole("seed", seed, least=0)

    def fit(self, patterns: ArrayLike) -> Self:
        """Store patterns[0], patterns[1] and so on, which may be rows or pictures."""
        stored = np.atleast_2d(_numbers(patterns)).copy()
        off = stored[stored != 1]
        if not stored.size or not ((off == 0).all() or (off == -1).all()):
            values = listed(np.unique(stored).tolist(), most=5) or "nothing"
            raise InputError(
                "Patterns must be of 0 and 1, of -1 and 1, or of booleans, and these hold "
                f"{values}. For grey pictures, give pictures > 127."
            )
        count, neurons = len(stored), stored[0].size
        what = f"A memory of {neurons:,} neurons"
        require_memory(16 * neurons * (neurons + count), what, "Use smaller patterns.")
        self.patterns = stored
        signs, is_hebb = self._signs, self.rule == "hebb"
        rows = signs / np.sqrt(neurons) if is_hebb else _orthonormal(signs)
        self.weights = rows.T @ rows
        np.fill_diagonal(self.weights, 0)
        if is_hebb and (lost := int(_is_opposed(signs, signs @ self.weights).any(axis=1).sum())):
            warn(
                f"Hebb's rule cannot hold {lost:,} of these {counted(count, 'pattern')} exactly: "
                'they are too many or too alike. Use rule="projection".'
            )
        elif not is_hebb and len(rows) == neurons > 1:
            warn(
                f"{counted(count, 'pattern')} are too many for {neurons:,} neurons: every state "
                "is at rest, so no damage will be repaired."
            )
        return self

    def recall(self, cues: ArrayLike, *, hold: bool = False, sweeps: int = _SWEEPS) -> NDArray[Any]:
        """What one cue, or each of many, leads to. The options are those of `settle`."""
        given = _numbers(cues)
        states = self._run(self._states(given), hold, sweeps)[0]
        return self._as_stored(states).reshape(given.shape)

    def settle(self, cue: ArrayLike, *, hold: bool = False, sweeps: int = _SWEEPS) -> Recall:
        """Let the neurons run from one cue, in which NaN marks what is unknown.

        With `hold=True`, the known neurons stay as they are. `sweeps` limits how often each
        neuron gets its turn.
        """
        energies: list[float] = []
        cues = self._state(cue, "For many, use recall.")
        state, stopped_by = self._run(cues, hold, sweeps, energies)
        differences = (self._signs != state).sum(axis=1)
        nearest, pattern = int(differences.argmin()), self._as_stored(state)[0]
        return Recall(pattern, np.array(energies), stopped_by, nearest, int(differences[nearest]))

    def energy(self, pattern: ArrayLike) -> float:
        """-s W s / 2, for the pattern's signs s."""
        state = self._guessed(self._state(pattern, "Ask for each in turn."))
        return _energy(state, state @ self.weights)

    def cut_links(self, share: float, seed: int | None = 0) -> Self:
        """A copy that has lost about this share of its links, both ways."""
        if not_negative("share", share) > 1:
            raise InputError(f"share must be from 0 to 1, not {share!r}.")
        kept = np.triu(seeded(seed).random((self._signs.shape[1],) * 2) >= share)
        damaged = copy.copy(self)
        damaged.weights = self.weights * (kept | kept.T)
        return damaged

    @property
    def _signs(self) -> Floats:
        if not hasattr(self, "patterns"):
            raise InputError("This memory is empty. Store patterns with fit first.")
        return np.where(self.patterns > 0, 1.0, -1.0).reshape(len(self.patterns), -1)

    @property
    def _off(self) -> int:
        return -1 if self.patterns.dtype.kind in "if" and self.patterns.all() else 0

    def _state(self, cue: ArrayLike, cure: str) -> Floats:
        if len(states := self._states(_numbers(cue))) != 1:
            raise InputError(f"Give one pattern, not {len(states):,}. {cure}")
        return states

    def _as_stored(self, states: Floats) -> NDArray[Any]:
        values = np.where(states > 0, 1, self._off).astype(self.patterns.dtype)
        return values.reshape(-1, *self.patterns.shape[1:])

    def _states(self, cues: NDArray[Any]) -> Floats:
        """states[cue, neuron], with 0 for unknown."""
        neurons, shape = self._signs.shape[1], self.patterns.shape[1:]
        if not {cues.shape, cues.shape[1:]} & {shape, (neurons,)}:
            raise InputError(f"The patterns have the shape {shape}, and this cue has {cues.shape}.")
        values = cues.reshape(-1, neurons)
        on, off = values == 1, values == self._off
        others = values[~(on | off)]
        if len(odd := others[abs(others) > 0]):
            raise InputError(
                f"The patterns are of {self._off} and 1, and a cue holds {odd[0]:g}. "
                "Write an unknown value as NaN."
            )
        return np.asarray(np.subtract(on, off, dtype=np.float64))

    def _run(
        self, cues: Floats, hold: bool, sweeps: int, energies: list[float] | None = None
    ) -> tuple[Floats, str]:
        """The last states, and why the slowest stopped. `energies` follows a single cue."""
        ends, free = self._guessed(cues), (cues == 0) | (not hold)
        running, states, inputs = np.arange(len(ends)), ends.copy(), ends @ self.weights
        if energies is not None:
            energies.append(_energy(states, inputs))
        random = seeded(self.seed) if self.update == "one" else None
        last_flips = np.zeros_like(free)
        for left in range(whole("sweeps", sweeps), -1, -1):
            flips = free & _is_opposed(states, inputs)
            # To flip the same neurons together again would be to swing back.
            going = flips.any(axis=1) & (flips != last_flips).any(axis=1)
            if not (left and going.any()):
                break
            if not going.all():
                running, states, inputs, free, flips, last_flips = (
                    rows[going] for rows in (running, states, inputs, free, flips, last_flips)
                )
            if random:
                self._take_turns(states, inputs, free, random.permutation(free.shape[1]), energies)
            else:
                states, last_flips = np.where(flips, -states, states), flips
                inputs = states @ self.weights
                if energies is not None:
                    energies.append(_energy(states, inputs))
            ends[running] = states
        return ends, "sweeps" if going.any() else "cycle" if flips.any() else "settled"

    def _take_turns(
        self,
        states: Floats,
        inputs: Floats,
        free: NDArray[np.bool],
        order: NDArray[np.int64],
        energies: list[float] | None,
    ) -> None:
        """Give each neuron a turn, and change `states` and `inputs` in place.

        A turn depends only on those before it. So guess a stretch of turns, work out each from
        that guess, and repeat: each pass puts at least one more right, and a few put all right.
        """
        for first in range(0, len(order), _TURNS_AT_ONCE):
            turns = order[first : first + _TURNS_AT_ONCE]
            before, given, may_flip = states[:, turns], inputs[:, turns], free[:, turns]
            if not (flips := may_flip & _is_opposed(before, given)).any():
                continue
            guess = np.zeros_like(flips)
            while (flips != guess).any():
                guess, movers = flips, np.flatnonzero(flips.any(axis=0))
                changes, links = -2 * before * flips, self.weights[turns[movers]]
                to_later = links[:, turns] * (movers[:, None] < np.arange(len(turns)))
                met = given + changes[:, movers] @ to_later
                flips = may_flip & _is_opposed(before, met)
            states[:, turns] = before + changes
            inputs += changes[:, movers] @ links
            if energies is not None:
                energies += (energies[-1] - np.cumsum((changes * met)[flips])).tolist()

    def _guessed(self, cues: Floats) -> Floats:
        """Unknown neurons take values between -1 and 1 for a while, before they take sides.

        Forced to choose at once, the first few would lead the rest into a blend of patterns.
        """
        if cues.all():
            return cues
        neurons = np.flatnonzero(~cues.all(axis=0))
        links, signs, given = self.weights[neurons], self._signs, cues[:, neurons]
        # Scaled so that a stored pattern gives each neuron an input of about its own size.
        links /= np.maximum((signs @ links.T * signs[:, neurons]).mean(axis=0), 0.01)[:, None]
        states = cues.copy()
        for _ in range(_GUESSES):
            states[:, neurons] = np.where(given == 0, np.clip(states @ links.T, -1, 1), given)
        return np.where(states > 0, 1.0, -1.0)

    def save(self, path: PathLike) -> None:
        """Write the memory, whole or not at all, for `bouton.load`."""
        write_model_file(path, self.to_saved())

    def to_saved(self) -> Saved:
        facts = {"rule": self.rule, "update": self.update, "seed": self.seed}
        neurons = self._signs.shape[1]
        weights = self.weights.reshape(neurons, neurons)
        return Saved("hopfield", facts, {"weights": weights, "patterns": self.patterns})

    @classmethod
    def from_saved(cls, saved: Saved) -> Self:
        memory = cls(**saved.facts)
        memory.patterns = saved.arrays["patterns"]
        memory.weights = saved.arrays["weights"].reshape((memory.patterns[0].size,) * 2)
        return memory

    def __repr__(self) -> str:
        return f"Hopfield(rule={self.rule!r}, update={self.update!r}, seed={self.seed})"


def _orthonormal(rows: Floats) -> Floats:
    """A basis of the rows' span. For few long rows, this is far quicker than their SVD."""
    if len(rows) > rows.shape[1]:
        rows = np.asarray(np.linalg.qr(rows, mode="r"))
    while True:
        squares, mixes = np.linalg.eigh(rows @ rows.T)
        kept = squares > 1e-13 * squares[-1]
        rows = np.asarray((mixes[:, kept] / np.sqrt(squares[kept])).T @ rows)
        # Rows that are much alike lose digits in that product, and a second pass restores them.
        if squares[kept][0] > 1e-3 * squares[-1]:
            return rows


def _energy(state: Floats, inputs: Floats) -> float:
    return float(-np.vdot(state, inputs) / 2)


def _is_opposed(state: Floats, inputs: Floats) -> NDArray[np.bool]:
    """Whether a neuron's input has the other sign, and so would flip it."""
    return state * inputs < -_TIE


def _numbers(values: ArrayLike) -> NDArray[Any]:
    try:
        array = np.asarray(with_nan_for_masked(values))
        return array if array.dtype.kind in "biuf" else array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"Patterns must be numbers, all of one shape ({error}).") from error
