"""The training loop. Python decides when to stop and what to keep; the kernels calculate."""

import math
from collections.abc import Callable, Generator, Iterator
from functools import cached_property
from time import perf_counter
from typing import NamedTuple

import numpy as np

from bouton.compute.memory import address, aligned_zeros, all_finite
from bouton.compute.records import entry_point
from bouton.core.arrays import Floats32
from bouton.core.errors import InputError
from bouton.core.recording import Callback
from bouton.files.model_file import Saved, nest, unnest
from bouton.network.convolution.kernels.passes import backward_maps
from bouton.network.convolution.kernels.records import Stage
from bouton.network.early_stopping import EarlyStopping
from bouton.network.kernels.loops import train
from bouton.network.kernels.losses import LOSSES
from bouton.network.kernels.optimizers import OPTIMIZERS
from bouton.network.kernels.records import Layer
from bouton.network.kernels.schedules import SCHEDULES
from bouton.network.parallel import AdaptiveThreads
from bouton.network.run import Epoch, Run
from bouton.network.settings import Settings
from bouton.network.sources import DataSource
from bouton.network.state import TrainState
from bouton.network.workspace import Workspace

# Enough rows to pay for fetching a weight, few enough for their outputs to stay in the cache.
_MAX_MICRO_BATCH = 256
# The fields of the state that the kernel advances, and all those that a snapshot holds.
_POSITION = "row", "step", "momentum_power", "variance_power"
_COUNTERS = (*_POSITION, "epoch", "calmed")
_BUFFERS = "parameters", "velocity", "variance", "kept"
# A time limit leaves the schedule alone for this share of the time, so that a limit which is
# never near changes no bit of the result.
_CLOCK_GRACE = 0.1


class _Means(NamedTuple):
    loss: float
    error: float
    accuracy: float


class Trainer:
    """One run: step through `slices()`, on any thread, and then call `finish()`."""

    def __init__(
        self,
        state: TrainState,
        source: DataSource,
        settings: Settings,
        validation: DataSource | None = None,
        threads: int = 1,
        callback: Callback[Epoch] | None = None,
    ) -> None:
        architecture = state.architecture
        self._state, self._source, self._validation = state, source, validation
        self._callback = callback
        self.settings = settings = settings.resolve(architecture)
        self._is_perceptron = architecture.has_threshold_units
        if validation is None and settings.keep_best and not self._is_perceptron:
            raise InputError("patience and keep_best need validation rows: give validation=(x, y).")
        # Beside the parameters: two moments, a gradient, and the weights to go back to.
        architecture.check_memory(copies=4)
        batch = settings.batch_size
        batch = min(batch, source.rows) if isinstance(batch, int) else source.rows
        most = architecture.micro_batch_rows(_MAX_MICRO_BATCH)
        micro_batch = math.ceil(batch / math.ceil(batch / most))
        bf16_layers = settings.bf16_layers(architecture, micro_batch)
        int16_layers = settings.int16_layers(architecture, micro_batch, source.rows)
        self.workspace = Workspace(
            architecture, state.parameters, micro_batch, bf16_layers, int16_layers
        )
        self._configure_job(batch)
        self._configure_optimizer()
        self._threads = AdaptiveThreads(self.workspace, threads)
        # A run that was cut short resumes from the start of the batch that it was in.
        resumes = state.row < state.epoch_rows == source.rows
        state.row, state.epoch_rows = state.row // batch * batch if resumes else 0, source.rows
        if state.calming != (calming := (settings.learning_rate or 0, settings.calming)):
            state.calming, state.calmed = calming, 1.0

        self.history: list[Epoch] = []
        self.progress = 0.0
        self._stopped_by = "interrupted"
        self._first_step, self._corrections = state.step, 0
        self._parameters_address = address(state.parameters)
        in_bf16 = settings.keeps_bf16_copy(architecture)
        self._stopping = EarlyStopping(state.parameters, settings.patience, in_bf16)
        # Where a stop rule reads the training metrics, they are measured afresh after each epoch.
        rules = settings.stop_error, settings.stop_accuracy
        self._evaluates_source = self._is_perceptron or rules != (None, None)
        # With no rows these only compile, which must not count against the time limit.
        train(self.workspace.job, 0)
        if validation or self._evaluates_source:
            self._evaluator.forward(0, 0)
        self._started = perf_counter()

    def _configure_job(self, batch: int) -> None:
        settings, job, layers = self.settings, self.workspace.job, self.workspace.layers
        self._configure_loss(self.workspace)
        job.schedule = SCHEDULES.index(settings.schedule)
        job.warmup, job.fade = settings.warmup, settings.fade
        job.batch_size, job.epoch_rows = batch, self._source.rows
        # A short last batch is normalised by poor statistics, so it must not make a full step.
        job.least_divisor = batch if self._state.architecture.has_batch_norm else 1
        job.progress_per_row = 1 / (settings.epochs * self._source.rows)
        layers[0].dropout = settings.input_dropout
        for layer in layers[0 if self.workspace.maps else 1 : -1]:
            layer.dropout = settings.dropout
        if self.workspace.maps:
            job.backward_maps = entry_point(backward_maps)

    def _configure_loss(self, workspace: Workspace) -> None:
        name, job = self.settings.loss, workspace.job
        assert name is not None
        job.loss, job.is_loss_fused = list(LOSSES).index(name), bool(LOSSES[name].fused_with)
        if parameter := LOSSES[name].parameter:
            workspace.loss_parameters[:] = getattr(self.settings, parameter)

    def _configure_optimizer(self) -> None:
        state, settings = self._state, self.settings
        job, layers = self.workspace.job, self.workspace.layers
        job.packs_moments = packs = settings.packs_moments(state.architecture)
        if state.optimizer != (layout := "packed adam" if packs else settings.optimizer):
            state.reset_optimizer(layout)
        self.gradient = aligned_zeros(state.architecture.buffer_size)
        job.gradient_offset = address(self.gradient) - address(state.parameters)
        job.moment_offset = address(state.buffers[1]) - address(state.parameters)
        job.moment_buffers = {"adam": 2, "packed adam": 1}.get(layout, bool(settings.momentum))
        job.optimizer = OPTIMIZERS.index(settings.optimizer)
        job.momentum, job.weight_decay = settings.momentum or 0.0, settings.weight_decay
        job.variance_momentum = settings.variance_momentum

        multipliers = settings.rate_multipliers
        job.embedding_rate, layers[0].scale_rate = multipliers.embeddings, multipliers.input_scale
        for layer in layers[1:]:
            layer.scale_rate = multipliers.parametric_activation
        numbers, maps = state.architecture.weighted_layers, self.workspace.maps
        stages = [stage for stage in maps.stages.values() if stage.learns] if maps else []
        weighted: list[Stage | Layer] = [*stages, *layers[1:]]
        by_fan_in = np.array([*map(state.architecture.fan_in, numbers)]) ** -0.5
        for record, rate in zip(weighted, by_fan_in, strict=True):
            record.weight_rate = rate if multipliers.by_fan_in else 1.0
            record.bias_rate = multipliers.biases
        weighted[-1].weight_rate *= multipliers.output_layer
        weighted[-1].bias_rate *= multipliers.output_layer

    @cached_property
    def _evaluator(self) -> Workspace:
        rows = self._state.architecture.micro_batch_rows(max(self.workspace.micro_batch_rows, 48))
        evaluator = Workspace(self._state.architecture, self._state.parameters, rows)
        self._configure_loss(evaluator)
        evaluator.job.tolerance = self.settings.tolerance or 0.0
        return evaluator

    @property
    def is_over(self) -> bool:
        return self._stopped_by != "interrupted"

    @property
    def steps(self) -> int:
        """Updates so far. For the perceptron rule, corrections."""
        if self._is_perceptron:
            return int(self._corrections + self.workspace.job.corrections)
        return self._state.step - self._first_step

    def slices(self, after_epoch: Callable[[], None] = lambda: None) -> Iterator[None]:
        """Train, pausing every few hundredths of a second at most."""
        if self.is_over:
            return
        if self.settings.keep_best and self._validation and not self.history:
            untrained = yield from self._evaluate(self._validation)
            self._stopping.best_cost = getattr(untrained, self.settings.best_by)
        while not (reason := (yield from self._train_epoch()) or (yield from self._score_epoch())):
            after_epoch()
        self._stopped_by, self.progress = reason, 1.0
        after_epoch()

    def snapshot(self) -> Saved:
        """All that the run has changed, in plain arrays. Take it only in `after_epoch`."""
        state, stopping = self._state, self._stopping
        arrays: dict[str, Floats32] = {}
        if not self._is_finite():
            self._stopped_by = "diverged"
        else:
            kept = stopping.restore(into=state.parameters.copy())
            for name, buffer in zip(_BUFFERS, (*state.buffers, kept), strict=True):
                arrays |= nest(name, state.architecture.unpack(buffer))
        facts = {
            "state": {name: getattr(state, name) for name in _COUNTERS},
            "books": {key: getattr(*place) for key, place in self._snapshot_keys.items()},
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
            self._stopping.keep(state.architecture.pack(kept)[0], facts["books"]["_kept_epoch"])
        vars(state).update({name: facts["state"][name] for name in _COUNTERS})
        for key, (owner, name) in self._snapshot_keys.items():
            setattr(owner, name, facts["books"][key])
        self.history = [Epoch(*epoch) for epoch in facts["history"]]
        self._started = perf_counter() - facts["seconds"]

    @property
    def _snapshot_keys(self) -> dict[str, tuple[object, str]]:
        """The attribute behind each of a snapshot's keys for the run's bookkeeping."""
        own, stopping = ("_stopped_by", "_corrections", "progress"), self._stopping
        best = {f"_{name}": (stopping, name) for name in ("kept_epoch", "best_epoch", "best_cost")}
        return {**{name: (self, name) for name in own}, **best}

    def _train_epoch(self) -> Generator[None, None, str | None]:
        """Go on to the end of the epoch, unless there is a reason to stop sooner."""
        state, settings, job = self._state, self.settings, self.workspace.job
        key = (state.key + state.epoch * 0x5851F42D4C957F2D) % 2**62
        job.random_key = key + 1
        job.learning_rate = (settings.learning_rate or 0) * state.calmed
        for name in _POSITION:
            setattr(job, name, getattr(state, name))
        self.workspace.clear_totals()
        block_end, by_epochs = 0, len(self.history) / settings.epochs
        while state.row < self._source.rows:
            # Where the clock is ahead of the epochs it drives the schedule, which so ends in time.
            into_epoch, time_used = state.row * job.progress_per_row, self._time_used()
            by_clock = (time_used - _CLOCK_GRACE) / (1 - _CLOCK_GRACE)
            job.progress = max(by_epochs, by_clock - into_epoch)
            self.progress = min(1.0, max(by_epochs + into_epoch, time_used))
            if state.row >= block_end:
                block = self._source.block(key, state.row, job.progress + into_epoch)
                self.workspace.bind(block)
                block_end = block.start + block.rows
            try:
                self._threads.train_slice()
            finally:  # Ctrl-C arrives just as the kernel returns.
                for name in _POSITION:
                    setattr(state, name, getattr(job, name))
            if not math.isfinite(job.total_loss):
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
        if self._is_perceptron:
            self._corrections, self.workspace.job.corrections = self.steps, 0

    def _score_epoch(self) -> Generator[None, None, str | None]:
        """Record the epoch, apply the stop rules, and keep its weights if they are wanted."""
        settings, stopping, epoch = self.settings, self._stopping, len(self.history) + 1
        is_exact = self._evaluates_source
        training = (yield from self._evaluate(self._source)) if is_exact else _means(self.workspace)
        validation = (yield from self._evaluate(self._validation)) if self._validation else None
        if not math.isfinite(training.loss):
            return "diverged"
        accuracy = training.accuracy if is_exact else None
        self.history.append(Epoch(epoch, *training[:2], accuracy, *validation or ()))
        stopping.record(epoch, getattr(validation or training, settings.best_by))
        rules = {
            "converged": self._is_perceptron and training.error == 0,
            "callback": self._callback and self._callback(self.history[-1]),
            "error": settings.stop_error is not None and training.error <= settings.stop_error,
            "accuracy": settings.stop_accuracy and training.accuracy >= settings.stop_accuracy,
            "patience": stopping.should_stop(epoch),
            "epochs": epoch >= settings.epochs,
            "seconds": self._time_used() >= 1,
        }
        reason = next((reason for reason, holds in rules.items() if holds), None)
        # Weights may be finite and yet on their way to overflow. Only a loss that has fallen since
        # the epoch before shows that the steps are safe.
        if stopping.best_epoch == epoch and (settings.keep_best or (epoch > 1 and not reason)):
            stopping.keep(self._state.parameters, epoch)
        return reason

    def _is_finite(self) -> bool:
        return all_finite(self._parameters_address, self._state.architecture.buffer_size)

    def _time_used(self) -> float:
        return (perf_counter() - self._started) / (self.settings.seconds or math.inf)

    def _evaluate(self, source: DataSource) -> Generator[None, None, _Means]:
        evaluator, row = self._evaluator, 0
        evaluator.clear_totals()
        while row < source.rows:
            evaluator.bind(block := source.block(0, row))
            for _ in evaluator.forward_slices(0, block.rows):
                yield
            row += block.rows
        return _means(evaluator)

    def finish(self) -> Run:
        """Leave the network with the weights that it should keep. Safe after any slice."""
        state, kept_epoch = self._state, len(self.history)
        self._threads.shutdown()
        if state.row == self._source.rows:  # Cut off just after an epoch's last slice.
            self._close_epoch()
        if not self._is_finite():
            self._stopped_by = "diverged"
        # A run that was cut off in its first epoch has nothing better to go back to.
        if self._stopped_by == "diverged" or (self.settings.keep_best and self.history):
            self._stopping.restore(into=state.parameters)
            kept_epoch = self._stopping.kept_epoch
        steps = self.steps
        if self._stopped_by == "diverged":
            state.reset_optimizer()
            state.row = 0
        seconds = perf_counter() - self._started
        return Run(self._stopped_by, self.history, kept_epoch, steps, seconds)


def _means(workspace: Workspace) -> _Means:
    job = workspace.job
    weight = job.total_weight or 1.0
    return _Means(job.total_loss / weight, job.total_error / weight, job.total_correct / weight)
