"""The training loop. Python decides when to stop and what to keep; the kernels calculate."""

import math
from collections.abc import Callable, Generator, Iterator
from functools import cached_property
from time import perf_counter

from bouton.compute.memory import address, aligned_zeros, all_finite
from bouton.core.arrays import Floats32
from bouton.core.errors import InputError
from bouton.files.model_file import Saved, nest, unnest
from bouton.network.architecture import STEPS
from bouton.network.keeping import Kept
from bouton.network.kernels.losses import LOSSES
from bouton.network.kernels.optimizers import OPTIMIZERS
from bouton.network.kernels.passes import answer, learn
from bouton.network.kernels.schedules import SCHEDULES
from bouton.network.run import Epoch, Measures, Run
from bouton.network.settings import Settings
from bouton.network.sources import DataSource
from bouton.network.state import TrainState
from bouton.network.team import Team
from bouton.network.workspace import PIECE_ROWS, Workspace

_POSITION = "row", "step", "momentum_power", "variance_power"
_COUNTERS = (*_POSITION, "epoch", "calmed")
_BOOKS = "_stopped_by", "_corrections", "_kept_epoch", "_best_epoch", "_best_cost", "progress"
_BUFFERS = "parameters", "velocity", "variance", "kept"
# A time limit leaves the schedule alone for this share of the time, so that a limit which is
# never near changes no bit of the result.
_CLOCK_GRACE = 0.1


class Trainer:
    """One run: step through `slices()`, on any thread, and then call `finish()`."""

    def __init__(
        self,
        state: TrainState,
        source: DataSource,
        settings: Settings,
        validation: DataSource | None = None,
        threads: int = 1,
    ) -> None:
        architecture = state.architecture
        self._state, self._source, self._validation = state, source, validation
        self.settings = settings = settings.resolve(architecture)
        self._is_perceptron = architecture.output in STEPS
        if validation is None and settings.keep_best and not self._is_perceptron:
            raise InputError(
                "patience and keep_best need rows to judge by: give validation=(x, y)."
            )
        # Beside the parameters: two moments, a gradient, and the weights to go back to.
        architecture.check_memory(copies=4)
        batch = settings.batch_size
        batch = min(batch, source.rows) if isinstance(batch, int) else source.rows
        piece_rows = math.ceil(batch / math.ceil(batch / PIECE_ROWS))
        self.workspace = Workspace(
            architecture,
            state.parameters,
            piece_rows,
            settings.halved_layers(architecture, piece_rows),
        )
        self._describe_job(batch)
        self._team = Team(self.workspace, threads)
        # A run that was cut short goes on from the start of the batch that it was in.
        goes_on = state.row < state.epoch_rows == source.rows
        state.row, state.epoch_rows = state.row // batch * batch if goes_on else 0, source.rows
        if state.calming != (calming := (settings.learning_rate or 0, settings.calming)):
            state.calming, state.calmed = calming, 1.0

        self._weights = address(state.parameters)
        self.history: list[Epoch] = []
        self.progress = 0.0
        self._stopped_by = "interrupted"
        self._first_step, self._corrections = state.step, 0
        self._kept = Kept(state.parameters, settings.keeps_roughly(architecture))
        self._kept_epoch, self._best_epoch, self._best_cost = 0, 0, math.inf
        # With no rows these only compile, which is no part of the time allowed.
        learn(self.workspace.jobs, self.workspace.layers, 0)
        if validation or self._is_exact:
            answer(self._judge.jobs, self._judge.layers, 0, 0)
        self._started = perf_counter()

    def _describe_job(self, batch: int) -> None:
        state, settings, job = self._state, self.settings, self.workspace.job
        squeezes = settings.squeezes_moments(state.architecture)
        if state.optimizer != (optimizer := "squeezed adam" if squeezes else settings.optimizer):
            state.reset_optimizer(optimizer)
        self._gradient = aligned_zeros(state.architecture.buffer_size)
        job["to_gradient"] = address(self._gradient) - address(state.parameters)
        job["to_moment"] = address(state.buffers[1]) - address(state.parameters)
        job["squeezes"] = squeezes
        job["moments"] = {"adam": 2, "squeezed adam": 1, "sgd": bool(settings.momentum)}[optimizer]
        for name in "momentum", "variance_momentum", "weight_decay", "warmup":
            job[name] = getattr(settings, name)
        job["optimizer"] = OPTIMIZERS.index(settings.optimizer)
        job["schedule"], job["fades"] = SCHEDULES.index(settings.schedule), settings.fade
        job["loss"] = LOSSES.index(settings.loss)
        job["batch_size"], job["epoch_rows"] = batch, self._source.rows
        job["progress_per_row"] = 1 / (settings.epochs * self._source.rows)

        paces, layers = settings.rate_multipliers, self.workspace.layers
        job["curve_pace"], layers["bias_pace"] = paces.embeddings, paces.biases
        layers["weight_pace"][1:] = layers["width"][:-1] ** -0.5 if paces.by_fan_in else 1
        layers["gain_decay"][0] = 1
        layers["dropout"][:-1] = [settings.input_dropout] + [settings.dropout] * (len(layers) - 2)
        layers["gain_pace"] = [paces.input_scale] + [paces.parametric_activation] * (
            len(layers) - 1
        )

    @cached_property
    def _judge(self) -> Workspace:
        state = self._state
        judge = Workspace(state.architecture, state.parameters, max(self.workspace.piece_rows, 48))
        judge.job["loss"] = self.workspace.job["loss"]
        judge.job["tolerance"] = self.settings.tolerance or 0.0
        return judge

    @property
    def _is_exact(self) -> bool:
        """Whether a stop rule needs the rows scored afresh after each epoch."""
        settings = self.settings
        return self._is_perceptron or (settings.stop_error, settings.stop_accuracy) != (None, None)

    @property
    def is_over(self) -> bool:
        return self._stopped_by != "interrupted"

    def slices(self, after_epoch: Callable[[], None] = lambda: None) -> Iterator[None]:
        """Train, pausing every few hundredths of a second at most."""
        if self.is_over:
            return
        if self.settings.keep_best and self._validation and not self.history:
            at_start = yield from self._measure(self._validation)
            self._best_cost = getattr(at_start, self.settings.best_by)
        while not (reason := (yield from self._train_epoch()) or (yield from self._review())):
            after_epoch()
        self._stopped_by, self.progress = reason, 1.0
        after_epoch()

    def snapshot(self) -> Saved:
        """All that the run has changed, in plain arrays. Take it only in `after_epoch`."""
        state = self._state
        arrays: dict[str, Floats32] = {}
        if not self._is_finite():
            self._stopped_by = "diverged"
        else:
            kept = self._kept.restore(state.parameters.copy())
            for name, buffer in zip(_BUFFERS, (*state.buffers, kept), strict=True):
                arrays |= nest(name, state.architecture.unpack(buffer))
        facts = {
            "state": {name: getattr(state, name) for name in _COUNTERS},
            "books": {name: getattr(self, name) for name in _BOOKS},
            "history": [list(epoch) for epoch in self.history],
            "seconds": perf_counter() - self._started,
        }
        return Saved("snapshot", facts, arrays)

    def resume(self, snapshot: Saved) -> None:
        """Jump to where a run with the same start, rows and settings took this snapshot."""
        state, facts = self._state, snapshot.facts
        if snapshot.arrays:
            *live, kept = (unnest(name, snapshot.arrays) for name in _BUFFERS)
            state.buffers[:] = state.architecture.pack(*live)
            self._kept.take(state.architecture.pack(kept)[0])
        vars(state).update({name: facts["state"][name] for name in _COUNTERS})
        vars(self).update({name: facts["books"][name] for name in _BOOKS})
        self.history = [Epoch(*epoch) for epoch in facts["history"]]
        self._started = perf_counter() - facts["seconds"]

    def _train_epoch(self) -> Generator[None, None, str | None]:
        """Go on to the end of the epoch, unless there is a reason to stop sooner."""
        state, settings, workspace = self._state, self.settings, self.workspace
        job = workspace.job
        key = (state.key + state.epoch * 0x5851F42D4C957F2D) % 2**62
        job["random_key"] = key + 1
        job["learning_rate"] = (settings.learning_rate or 0) * state.calmed
        workspace.clear_totals()
        block_end, by_epochs = 0, len(self.history) / settings.epochs
        while state.row < self._source.rows:
            # Where the clock is ahead of the epochs it drives the schedule, which so ends in time.
            into_epoch, time_used = state.row * float(job["progress_per_row"]), self._time_used()
            by_clock = (time_used - _CLOCK_GRACE) / (1 - _CLOCK_GRACE)
            job["progress"] = max(by_epochs, by_clock - into_epoch)
            self.progress = min(1.0, max(by_epochs + into_epoch, time_used))
            if state.row >= block_end:
                block = self._source.block(key, state.row, float(job["progress"]) + into_epoch)
                workspace.bind(block)
                block_end = block.start + block.rows
            for name in _POSITION:
                job[name] = getattr(state, name)
            try:
                self._team.learn()
            finally:  # Ctrl-C arrives just as the kernel returns.
                for name in _POSITION:
                    setattr(state, name, job[name].item())
            if not math.isfinite(job["total_loss"]):
                return "diverged"
            if state.row < self._source.rows and self._time_used() >= 1:
                return "seconds"
            yield
        self._close_epoch()
        return None if self._is_finite() else "diverged"

    def _close_epoch(self) -> None:
        state = self._state
        state.epoch, state.row = state.epoch + 1, 0
        state.calmed *= self.settings.calming
        self._corrections += int(self.workspace.job["corrections"])

    def _review(self) -> Generator[None, None, str | None]:
        """Record the epoch, keep its weights if they are wanted, and apply the stop rules."""
        settings, number, exact = self.settings, len(self.history) + 1, self._is_exact
        own = (yield from self._measure(self._source)) if exact else _means(self.workspace)
        held_out = (yield from self._measure(self._validation)) if self._validation else None
        if not math.isfinite(own.loss):
            return "diverged"
        accuracy = own.accuracy if exact else None
        self.history.append(Epoch(number, own.loss, own.error, accuracy, *held_out or ()))
        cost = getattr(held_out or own, settings.best_by)
        if cost < self._best_cost:
            self._best_epoch, self._best_cost = number, cost
        rules = {
            "converged": self._is_perceptron and own.error == 0,
            "error": settings.stop_error is not None and own.error <= settings.stop_error,
            "accuracy": settings.stop_accuracy and own.accuracy >= settings.stop_accuracy,
            "patience": settings.patience and number - self._best_epoch >= settings.patience,
            "epochs": number >= settings.epochs,
            "seconds": self._time_used() >= 1,
        }
        reason = next((reason for reason, holds in rules.items() if holds), None)
        # Weights may be finite and yet on their way to overflow. Only a loss that has fallen since
        # the epoch before shows that the steps are safe.
        if self._best_epoch == number and (settings.keep_best or (number > 1 and not reason)):
            self._kept.take(self._state.parameters)
            self._kept_epoch = number
        return reason

    def _is_finite(self) -> bool:
        return all_finite(self._weights, self._state.architecture.buffer_size)

    def _time_used(self) -> float:
        return (perf_counter() - self._started) / (self.settings.seconds or math.inf)

    def _measure(self, source: DataSource) -> Generator[None, None, Measures]:
        judge, row = self._judge, 0
        judge.clear_totals()
        while row < source.rows:
            block = source.block(0, row)
            judge.bind(block)
            for start in range(0, block.rows, judge.slice_rows):
                answer(judge.jobs, judge.layers, start, min(start + judge.slice_rows, block.rows))
                yield
            row += block.rows
        return _means(judge)

    def finish(self) -> Run:
        """Leave the network with the weights that it should keep. Safe after any slice."""
        state, settings = self._state, self.settings
        self._team.disband()
        if state.row == self._source.rows:  # Cut off just after an epoch's last slice.
            self._close_epoch()
        if not self._is_finite():
            self._stopped_by = "diverged"
        # A run that was cut off in its first epoch has nothing better to go back to.
        if self._stopped_by == "diverged" or (settings.keep_best and self.history):
            self._kept.restore(state.parameters)
        else:
            self._kept_epoch = len(self.history)
        steps = self._corrections if self._is_perceptron else state.step - self._first_step
        if self._stopped_by == "diverged":
            state.reset_optimizer()
            state.row = 0
        seconds = perf_counter() - self._started
        return Run(self._stopped_by, self.history, self._kept_epoch, steps, seconds)


def _means(workspace: Workspace) -> Measures:
    job = workspace.job
    weight = float(job["total_weight"]) or 1.0
    return Measures(*(float(job[f"total_{name}"]) / weight for name in ("loss", "error", "right")))
