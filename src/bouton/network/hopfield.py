"""Hopfield's memory: every neuron feeds every other, and stored patterns are its resting states."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bouton.core.checks import not_negative, one_of, require_memory, seeded, whole
from bouton.core.errors import InputError, counted, listed
from bouton.core.masks import with_nan_for_masked
from bouton.core.notices import warn
from bouton.files.container import Saved, write_container
from bouton.files.writing import PathLike

Reals = NDArray[np.float64]

RULES, UPDATES = ("projection", "hebb"), ("one", "all")
# A neuron whose input is this near to 0 stays as it is, so that rounding flips nothing.
_TIE = 1e-9
_GUESSES, _SWEEPS = 100, 100


@dataclass(frozen=True)
class Recall:
    pattern: NDArray[Any]
    """The last state, in the shape and the values of the stored patterns."""
    energies: Reals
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

    weights: Reals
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
        values = np.unique(stored).tolist()
        if not values or not (set(values) <= {0, 1} or set(values) <= {-1, 1}):
            raise InputError(
                "Patterns must be of 0 and 1, of -1 and 1, or of booleans, and these hold "
                f"{listed(values, most=5) or 'nothing'}. For grey pictures, give pictures > 127."
            )
        count, neurons = len(stored), stored[0].size
        what = f"A memory of {neurons:,} neurons"
        require_memory(16 * neurons * (neurons + count), what, "Use smaller patterns.")
        self.patterns = stored
        signs = self._signs
        weights = (
            np.linalg.pinv(signs) if self.rule == "projection" else signs.T / neurons
        ) @ signs
        self.weights = (weights + weights.T) / 2
        np.fill_diagonal(self.weights, 0)
        if lost := int(_is_opposed(signs, signs @ self.weights).any(axis=1).sum()):
            warn(
                f"Hebb's rule cannot hold {lost:,} of these {counted(count, 'pattern')} exactly: "
                'they are too many or too alike. Use rule="projection".'
            )
        elif neurons > 1 and abs(self.weights).max() < _TIE:
            warn(
                f"{counted(count, 'pattern')} are too many for {neurons:,} neurons: every state "
                "is at rest, so no damage will be repaired."
            )
        return self

    def recall(self, cues: ArrayLike, *, hold: bool = False, sweeps: int = _SWEEPS) -> NDArray[Any]:
        """What one cue, or each of many, leads to. The options are those of `settle`."""
        given = _numbers(cues)
        states = self._states(given)
        found = np.array([self._settle(state, hold, sweeps).pattern for state in states])
        return found.astype(self.patterns.dtype).reshape(given.shape)

    def settle(self, cue: ArrayLike, *, hold: bool = False, sweeps: int = _SWEEPS) -> Recall:
        """Let the neurons run from one cue, in which NaN marks what is unknown.

        With `hold=True`, the known neurons stay as they are. `sweeps` limits how often each
        neuron gets its turn.
        """
        return self._settle(self._state(cue, "For many, use recall."), hold, sweeps)

    def energy(self, pattern: ArrayLike) -> float:
        """-s W s / 2, for the pattern's signs s."""
        state = self._guessed(self._state(pattern, "Ask for each in turn."))
        return _energy(state, self.weights @ state)

    def cut_links(self, share: float, seed: int | None = 0) -> Self:
        """A copy that has lost about this share of its links, both ways."""
        if not_negative("share", share) > 1:
            raise InputError(f"share must be from 0 to 1, not {share!r}.")
        kept = np.triu(seeded(seed).random((self._signs.shape[1],) * 2) >= share)
        damaged = copy.copy(self)
        damaged.weights = self.weights * (kept | kept.T)
        return damaged

    @property
    def _signs(self) -> Reals:
        if not hasattr(self, "patterns"):
            raise InputError("This memory is empty. Store patterns with fit first.")
        return np.where(self.patterns > 0, 1.0, -1.0).reshape(len(self.patterns), -1)

    @property
    def _off(self) -> int:
        return -1 if self.patterns.dtype.kind in "if" and self.patterns.all() else 0

    def _state(self, cue: ArrayLike, cure: str) -> Reals:
        if len(states := self._states(_numbers(cue))) != 1:
            raise InputError(f"Give one pattern, not {len(states):,}. {cure}")
        return np.asarray(states[0])

    def _states(self, cues: NDArray[Any]) -> Reals:
        """states[cue, neuron], with 0 for unknown."""
        neurons, shape = self._signs.shape[1], self.patterns.shape[1:]
        if not {cues.shape, cues.shape[1:]} & {shape, (neurons,)}:
            raise InputError(f"The patterns have the shape {shape}, and this cue has {cues.shape}.")
        values = cues.astype(np.float64).reshape(-1, neurons)
        if (odd := ~(np.isin(values, (self._off, 0, 1)) | np.isnan(values))).any():
            raise InputError(
                f"The patterns are of {self._off} and 1, and a cue holds {values[odd][0]:g}. "
                "Write an unknown value as NaN."
            )
        return np.nan_to_num(values if self._off else 2 * values - 1)

    def _settle(self, state: Reals, hold: bool, sweeps: int) -> Recall:
        free = state == 0 if hold else np.ones(len(state), bool)
        state = self._guessed(state)
        inputs = self.weights @ state
        energies, stopped_by, random = [_energy(state, inputs)], "sweeps", seeded(self.seed)
        before_last, last = None, state.copy()
        for _ in range(whole("sweeps", sweeps)):
            if self.update == "one":
                turns = random.permutation(np.flatnonzero(free)).tolist()
                energies += self._one_at_a_time(state, inputs, turns)
            elif (flips := free & _is_opposed(state, inputs)).any():
                state[flips] *= -1
                inputs = self.weights @ state
                energies.append(_energy(state, inputs))
            if not _is_opposed(state, inputs)[free].any():
                stopped_by = "settled"
                break
            if np.array_equal(state, before_last):  # type: ignore[arg-type]
                stopped_by = "cycle"
                break
            before_last, last = last, state.copy()
        differences = (self._signs != state).sum(axis=1)
        pattern = np.where(state > 0, 1, self._off).astype(self.patterns.dtype)
        nearest = int(differences.argmin())
        shaped = pattern.reshape(self.patterns.shape[1:])
        return Recall(shaped, np.array(energies), stopped_by, nearest, int(differences[nearest]))

    def _guessed(self, cue: Reals) -> Reals:
        """Unknown neurons take values between -1 and 1 for a while, before they take sides.

        Forced to choose at once, the first few would lead the rest into a blend of patterns.
        """
        if not (unknown := cue == 0).any():
            return cue
        state, links, signs = cue.copy(), self.weights[unknown], self._signs
        # Scaled so that a stored pattern gives each neuron an input of about its own size.
        links /= np.maximum((signs @ links.T * signs[:, unknown]).mean(axis=0), 0.01)[:, None]
        for _ in range(_GUESSES):
            state[unknown] = np.clip(links @ state, -1, 1)
        return np.where(state > 0, 1.0, -1.0)

    def _one_at_a_time(self, state: Reals, inputs: Reals, turns: list[int]) -> Iterator[float]:
        """Change `state` and the neurons' `inputs` in place, and yield each new energy."""
        for neuron in turns:
            if _is_opposed(state[neuron], inputs[neuron]):
                state[neuron] *= -1
                inputs += 2 * state[neuron] * self.weights[neuron]
                yield _energy(state, inputs)

    def save(self, path: PathLike) -> None:
        """Write the memory, whole or not at all, for `bouton.load`."""
        write_container(path, self.to_saved())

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


def _energy(state: Reals, inputs: Reals) -> float:
    return float(-state @ inputs / 2)


def _is_opposed(state: Reals, inputs: Reals) -> NDArray[np.bool]:
    """Whether a neuron's input has the other sign, and so would flip it."""
    return state * inputs < -_TIE


def _numbers(values: ArrayLike) -> NDArray[Any]:
    try:
        array = np.asarray(with_nan_for_masked(values))
        return array if array.dtype.kind in "biuf" else array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"Patterns must be numbers, all of one shape ({error}).") from error
