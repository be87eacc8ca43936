"""The Hopfield network, an associative memory whose stored patterns are attractors.

Hopfield (1982), with the projection (pseudo-inverse) rule of Personnaz, Guyon and Dreyfus (1985).
A spin is a neuron's state, -1 or 1, and its local field is its weighted input.
"""

import copy
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bouton.core.arrays import Bools, Floats, Ints
from bouton.core.checks import not_negative, one_of, require_memory, seeded, whole
from bouton.core.errors import InputError, listed
from bouton.core.masks import with_nan_for_masked
from bouton.core.notices import warn
from bouton.core.recording import Recorder, recorder_for
from bouton.display.animation import Animated, Animation, Recording
from bouton.files.model_file import Savable, Saved

RULES, UPDATES = ("projection", "hebb"), ("one", "all")
# A neuron whose field is this near to 0 keeps its state, so that rounding flips nothing.
_TIE = 1e-9
_MEAN_FIELD_STEPS, _SWEEPS = 100, 100
_BLOCK = 256


@dataclass(frozen=True)
class Recall(Animated):
    pattern: NDArray[Any]
    """The last state, in the shape and the values of the stored patterns."""
    energies: Floats
    """At the start and after each step. A step is one neuron's change, or that of all at once."""
    stopped_by: str
    """"settled"; "cycle", if it alternates between two states; or "sweeps", at that limit."""
    nearest: int
    """The stored pattern that is most like it."""
    differences: int
    """In how many neurons it differs from that one."""
    recording: Recording | None = field(default=None, repr=False, compare=False)

    @property
    def steps(self) -> int:
        return len(self.energies) - 1


class _Trajectory:
    """Follows one cue: its energy at every step and, with a recorder, some of its states."""

    def __init__(self, cue: Floats, recorder: Recorder[tuple[int, Floats]] | None) -> None:
        self.energies: list[float] = []
        self.cue, self._recorder = cue.copy(), recorder

    def start(self, state: Floats, energy: float) -> None:
        self._step, self._state = -1, state[0].copy()
        self.extend([[]], [energy])

    def extend(self, flips: Iterable[Any], energies: list[float]) -> None:
        """For each step, the neuron or neurons that flip, and the energy after it."""
        if self._recorder:
            for neurons in flips:
                self._step += 1
                self._state[neurons] *= -1
                self._recorder.offer(self._snapshot)
        self.energies += energies

    def _snapshot(self) -> tuple[int, Floats]:
        return self._step, self._state.copy()

    def finish(self, ending: str) -> Self | None:
        if not self._recorder:
            return None
        self.states = self._recorder.finish(self._snapshot())
        self._ending = ending
        return self

    def animation(self) -> Animation:
        from bouton.network.plots.recall import settling

        return settling(self.cue, self.states, np.array(self.energies), self._ending)


class Hopfield(Savable):
    """A memory of patterns of 0 and 1, of -1 and 1, or of booleans, with a neuron for each value.

    Hebb's rule holds about 0.14 random patterns a neuron, and few that are alike. The projection
    rule holds any patterns that are linearly independent. With `update="one"` (asynchronous),
    neurons change in a random order and always settle; with "all" (synchronous), they may cycle.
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
        stored = np.atleast_2d(_as_array(patterns)).copy()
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
        spins, is_hebb = self._spins, self.rule == "hebb"
        rows = spins / np.sqrt(neurons) if is_hebb else _orthonormal(spins)
        self.weights = rows.T @ rows
        np.fill_diagonal(self.weights, 0)
        if is_hebb and (lost := int(_is_unstable(spins, spins @ self.weights).any(axis=1).sum())):
            warn(
                "Hebb's rule cannot hold {lost:,} of these {patterns:#pattern} exactly: they are "
                'too many or too alike. Use rule="projection".',
                lost=lost,
                patterns=count,
            )
        elif not is_hebb and len(rows) == neurons > 1:
            warn(
                "{patterns:#pattern} are too many for {neurons:,} neurons: every state is stable, "
                "so no damage will be repaired.",
                patterns=count,
                neurons=neurons,
            )
        return self

    def recall(self, cues: ArrayLike, *, hold: bool = False, sweeps: int = _SWEEPS) -> NDArray[Any]:
        """What one cue, or each of many, leads to. The options are those of `settle`."""
        given = _as_array(cues)
        states = self._run(self._states(given), hold, sweeps)[0]
        return self._as_stored(states).reshape(given.shape)

    def settle(
        self,
        cue: ArrayLike,
        *,
        hold: bool = False,
        sweeps: int = _SWEEPS,
        record: bool | int = False,
    ) -> Recall:
        """Let the neurons run from one cue, in which NaN marks what is unknown.

        With `hold=True`, the known neurons stay as they are. `sweeps` limits how often each
        neuron is updated. `record` keeps snapshots for the result's `animate`.
        """
        cues = self._single_state(cue, "For many, use recall.")
        path = _Trajectory(cues.reshape(self.patterns.shape[1:]), recorder_for(record))
        state, stopped_by = self._run(cues, hold, sweeps, path)
        differences = (self._spins != state).sum(axis=1)
        nearest, pattern = int(differences.argmin()), self._as_stored(state)[0]
        energies, recording = np.array(path.energies), path.finish(stopped_by)
        return Recall(pattern, energies, stopped_by, nearest, int(differences[nearest]), recording)

    def energy(self, pattern: ArrayLike) -> float:
        """-s W s / 2, for the pattern's signs s."""
        state = self._fill_unknown(self._single_state(pattern, "Ask for each in turn."))
        return _energy(state, state @ self.weights)

    def cut_links(self, share: float, seed: int | None = 0) -> Self:
        """A copy that has lost about this share of its links, both ways."""
        if not_negative("share", share) > 1:
            raise InputError(f"share must be from 0 to 1, not {share!r}.")
        kept = np.triu(seeded(seed).random((self._spins.shape[1],) * 2) >= share)
        damaged = copy.copy(self)
        damaged.weights = self.weights * (kept | kept.T)
        return damaged

    @property
    def _spins(self) -> Floats:
        if not hasattr(self, "patterns"):
            raise InputError("This memory is empty. Store patterns with fit first.")
        return np.where(self.patterns > 0, 1.0, -1.0).reshape(len(self.patterns), -1)

    @property
    def _off(self) -> int:
        return -1 if self.patterns.dtype.kind in "if" and self.patterns.all() else 0

    def _single_state(self, cue: ArrayLike, cure: str) -> Floats:
        if len(states := self._states(_as_array(cue))) != 1:
            raise InputError(f"Give one pattern, not {len(states):,}. {cure}")
        return states

    def _as_stored(self, states: Floats) -> NDArray[Any]:
        values = np.where(states > 0, 1, self._off).astype(self.patterns.dtype)
        return values.reshape(-1, *self.patterns.shape[1:])

    def _states(self, cues: NDArray[Any]) -> Floats:
        """states[cue, neuron], with 0 for unknown."""
        neurons, shape = self._spins.shape[1], self.patterns.shape[1:]
        if not {cues.shape, cues.shape[1:]} & {shape, (neurons,)}:
            raise InputError(f"The patterns have the shape {shape}, and this cue has {cues.shape}.")
        values = cues.reshape(-1, neurons)
        on, off = values == 1, values == self._off
        others = values[~(on | off)]
        if len(invalid := others[abs(others) > 0]):
            raise InputError(
                f"The patterns are of {self._off} and 1, and a cue holds {invalid[0]:g}. "
                "Write an unknown value as NaN."
            )
        return np.asarray(np.subtract(on, off, dtype=np.float64))

    def _run(
        self, cues: Floats, hold: bool, sweeps: int, path: _Trajectory | None = None
    ) -> tuple[Floats, str]:
        """The last states, and why the slowest stopped. `path` follows a single cue."""
        ends, free = self._fill_unknown(cues), (cues == 0) | (not hold)
        running, states, fields = np.arange(len(ends)), ends.copy(), ends @ self.weights
        if path:
            path.start(states, _energy(states, fields))
        rng = seeded(self.seed) if self.update == "one" else None
        last_flips = np.zeros_like(free)
        for left in range(whole("sweeps", sweeps), -1, -1):
            flips = free & _is_unstable(states, fields)
            # To flip the same neurons together again would be a cycle of length two.
            active = flips.any(axis=1) & (flips != last_flips).any(axis=1)
            if not (left and active.any()):
                break
            if not active.all():
                running, states, fields, free, flips, last_flips = (
                    rows[active] for rows in (running, states, fields, free, flips, last_flips)
                )
            if rng:
                self._sweep(states, fields, free, rng.permutation(free.shape[1]), path)
            else:
                states, last_flips = np.where(flips, -states, states), flips
                fields = states @ self.weights
                if path:
                    path.extend(flips, [_energy(states, fields)])
            ends[running] = states
        return ends, "sweeps" if active.any() else "cycle" if flips.any() else "settled"

    def _sweep(
        self,
        states: Floats,
        fields: Floats,
        free: Bools,
        order: Ints,
        path: _Trajectory | None,
    ) -> None:
        """Update each neuron asynchronously in this order, changing `states` and `fields` in place.

        A block of updates is vectorised by fixed-point iteration on which neurons flip. An update
        depends only on earlier ones, so each pass gets at least one more right; a few suffice.
        """
        for first in range(0, len(order), _BLOCK):
            block = order[first : first + _BLOCK]
            before, given, may_flip = states[:, block], fields[:, block], free[:, block]
            if not (flips := may_flip & _is_unstable(before, given)).any():
                continue
            guess = np.zeros_like(flips)
            while (flips != guess).any():
                guess, movers = flips, np.flatnonzero(flips.any(axis=0))
                changes, links = -2 * before * flips, self.weights[block[movers]]
                to_later = links[:, block] * (movers[:, None] < np.arange(len(block)))
                seen = given + changes[:, movers] @ to_later
                flips = may_flip & _is_unstable(before, seen)
            states[:, block] = before + changes
            fields += changes[:, movers] @ links
            if path:
                energies = path.energies[-1] - np.cumsum((changes * seen)[flips])
                path.extend(block[flips[0]], energies.tolist())

    def _fill_unknown(self, cues: Floats) -> Floats:
        """Relax the unknown neurons over values from -1 to 1 (mean field), then round them.

        Rounded at once, the first few would lead the rest into a spurious mixture of patterns.
        """
        if cues.all():
            return cues
        neurons = np.flatnonzero(~cues.all(axis=0))
        links, spins, given = self.weights[neurons], self._spins, cues[:, neurons]
        # Scaled so that a stored pattern gives each neuron a field of about its own size.
        links /= np.maximum((spins @ links.T * spins[:, neurons]).mean(axis=0), 0.01)[:, None]
        states = cues.copy()
        for _ in range(_MEAN_FIELD_STEPS):
            states[:, neurons] = np.where(given == 0, np.clip(states @ links.T, -1, 1), given)
        return np.where(states > 0, 1.0, -1.0)

    def to_saved(self) -> Saved:
        facts = {"rule": self.rule, "update": self.update, "seed": self.seed}
        neurons = self._spins.shape[1]
        weights = self.weights.reshape(neurons, neurons)
        return Saved("hopfield", facts, {"weights": weights, "patterns": self.patterns})

    @classmethod
    def from_saved(cls, saved: Saved) -> Self:
        memory = cls(**saved.facts)
        memory.patterns = saved.arrays["patterns"]
        memory.weights = saved.arrays["weights"].reshape((memory.patterns[0].size,) * 2)
        return memory

    def __getstate__(self) -> dict[str, Any]:
        """The attributes are the saved form's facts and arrays, under the same names."""
        return vars(self)

    def __repr__(self) -> str:
        return f"Hopfield(rule={self.rule!r}, update={self.update!r}, seed={self.seed})"


def _orthonormal(rows: Floats) -> Floats:
    """A basis of the rows' span. For few long rows, this is far quicker than their SVD."""
    if len(rows) > rows.shape[1]:
        rows = np.asarray(np.linalg.qr(rows, mode="r"))
    while True:
        eigenvalues, eigenvectors = np.linalg.eigh(rows @ rows.T)
        kept = eigenvalues > 1e-13 * eigenvalues[-1]
        rows = np.asarray((eigenvectors[:, kept] / np.sqrt(eigenvalues[kept])).T @ rows)
        # Rows that are much alike lose digits in that product, and a second pass restores them.
        if eigenvalues[kept][0] > 1e-3 * eigenvalues[-1]:
            return rows


def _energy(state: Floats, fields: Floats) -> float:
    return float(-np.vdot(state, fields) / 2)


def _is_unstable(state: Floats, fields: Floats) -> Bools:
    """Whether a neuron's field has the other sign, and so would flip it."""
    return state * fields < -_TIE


def _as_array(values: ArrayLike) -> NDArray[Any]:
    try:
        array = np.asarray(with_nan_for_masked(values))
        return array if array.dtype.kind in "biuf" else array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"Patterns must be numbers, all of one shape ({error}).") from error
