"""The frames of a network's training: what it predicts, its weights, and its error."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from bouton.core.arrays import Floats32
from bouton.core.errors import InputError, counted
from bouton.core.wording import plain_number
from bouton.display import style
from bouton.display.animation import Animation, DrawFrame, Pane
from bouton.display.charts.tiles import repaint
from bouton.display.charts.timeline import curves
from bouton.display.style import INK, SERIES
from bouton.network.base import BaseNetwork
from bouton.network.inspection.names import NamedNetwork
from bouton.network.inspection.regions import MOST_LINES, network_regions
from bouton.network.inspection.scoring import BINARY_LEVELS, target_outputs
from bouton.network.plots.regions import draw_regions, shading
from bouton.network.plots.weights import diagram_layout, strongest_tiles, tile_values, tiles
from bouton.network.sources import Block
from bouton.network.state import WeightsSnapshot

_MESH_SIDE, _MOST_TILES = 120, 20


class LearningFrames:
    """`rows` holds the "training" rows, and perhaps the "validation" rows."""

    def __init__(
        self, named: NamedNetwork, snapshots: Sequence[WeightsSnapshot], rows: dict[str, Block]
    ) -> None:
        self._snapshots, self._rows, self._classes = snapshots, rows, list(named.output_names)
        self._architecture = architecture = named.network.architecture
        self._is_perceptron, sizes = architecture.has_threshold_units, architecture.sizes
        if sizes[-1] == 1 and len(self._classes) == 2 and architecture.output in BINARY_LEVELS:
            named = named._replace(output_names=self._classes[1:])  # It fires for the second.
        self._named = named
        for names, size in (named.input_names, sizes[0]), (named.output_names, sizes[-1]):
            if len(names) not in (0, size):
                raise InputError(f"Give {counted(size, 'name')}, one each, and not {names!r}.")

    def _network(self, frame: int) -> BaseNetwork:
        """Made when it is needed: all at once would take several times the recording's memory."""
        return BaseNetwork.from_parameters(self._architecture, self._snapshots[frame].parameters, 0)

    def animation(self, ending: str) -> Animation:
        sizes, weights = self._architecture.sizes, Pane(self._diagram, 3.7)
        caption = "A line's width shows its weight's size."
        if self._named.image_shape or self._architecture.image:
            panes = [Pane(self._tiles, 3 if self._architecture.widths[1] == 1 else 6.5)]
            caption = "Each tile is one neuron's weights: blue excites it, and orange inhibits it."
            if tile_values(self._named).shape[-1] == 3:
                caption = "Each tile is one neuron's weights, as the colours that excite it."
        elif sizes[0] == 2:
            panes = [Pane(self._regions), weights]
            caption = "The colour at each point is the prediction for those two inputs."
            if sizes[1] <= MOST_LINES:
                caption += " Along each line, a first-layer neuron's sum equals its threshold."
            if self._is_perceptron and sizes[-1] > 1:
                caption += " Where no neuron fires, or several do, it is pale and counts as wrong."
        elif sizes[0] == 1 and sizes[-1] <= len(SERIES):
            panes = [Pane(self._fit, 4.4), weights]
            caption = "A curve is an output's prediction for each input."
        else:
            panes = [replace(weights, width=5)]
        errors = {name: self._errors(rows) for name, rows in self._rows.items()}
        if self._is_perceptron:
            steps = [own.step for own in self._snapshots]
            labels = [counted(step, "correction") for step in steps]
            if ending:  # The kept weights are from earlier, between two of the snapshots.
                *epochs, kept = (own.epoch for own in self._snapshots)
                steps[-1] = round(np.interp(kept, epochs, steps[:-1]))
                labels[-1] = f"Epoch {kept:,.0f}"
            # Its outputs are all right or all wrong, so this is the squared error but for a factor.
            curve = curves(steps, errors, "Corrections", "Rows wrong, %")
            pairs = zip(labels, errors["training"], strict=True)
            labels = [f"{label}    {wrong:.3g}% wrong" for label, wrong in pairs]
            caption += " A ring marks the row that was just corrected." * (sizes[0] == 2)
        else:
            epochs = [own.epoch for own in self._snapshots]
            curve, digits = curves(epochs, errors, "Epoch", "Mean squared error"), max(epochs) < 30
            labels = [
                f"Epoch {epoch:,.{digits:d}f}    error {plain_number(error)}"
                for epoch, error in zip(epochs, errors["training"], strict=True)
            ]
        labels[-1] = f"{labels[-1]}    {ending}".strip()
        title = f"A {'perceptron' if self._is_perceptron else 'network'} learns"
        return Animation(title, caption, labels, [*panes, curve])

    def _errors(self, rows: Block) -> list[float]:
        targets = target_outputs(self._architecture, rows)

        def error(network: BaseNetwork) -> float:
            misses = network.forward(rows.inputs).astype(float) - targets
            by_row = 100 * misses.any(axis=1) if self._is_perceptron else (misses**2).mean(axis=1)
            return float(np.average(by_row, weights=rows.weights if np.any(rows.weights) else None))

        return [error(self._network(frame)) for frame in range(len(self._snapshots))]

    def _diagram(self, ax: Axes) -> DrawFrame:
        draw_weights = diagram_layout(self._named, ax)
        for neurons in ax.collections:
            neurons.set(animated=True, clip_on=False)
        return lambda frame: draw_weights(self._network(frame))

    def _tiles(self, ax: Axes) -> DrawFrame:
        tiles(self._named, ax, _MOST_TILES)
        shown = strongest_tiles(self._named.network, _MOST_TILES)

        def frame(number: int) -> None:
            repaint(ax, tile_values(self._named._replace(network=self._network(number)))[shown])

        return frame

    def _regions(self, ax: Axes) -> DrawFrame:
        x, y = self._rows["training"][:2]
        last = network_regions(self._named.network, x, y, _MESH_SIDE)
        across, up = self._named.input_names or last.labels
        classes = last.classes and (self._classes or last.classes)
        draw_regions(replace(last, labels=(across, up), classes=classes, preactivations=None), ax)
        for artist in *ax.images, *ax.collections:
            artist.set_animated(True)

        def frame(number: int) -> None:
            network = self._network(number)
            ax.images[0].set_data(shading(network_regions(network, x, side=_MESH_SIDE)))
            if self._architecture.sizes[1] <= MOST_LINES:
                _draw_lines(ax, network.weights[0], network.thresholds[0], self._is_perceptron)
            if self._is_perceptron and (row := self._snapshots[number].row) is not None:
                ax.plot(*row, "o", ms=19, mfc="none", mec=INK, mew=1.8, zorder=4)

        return frame

    def _fit(self, ax: Axes) -> DrawFrame:
        """The colours tell outputs apart or, where there is one, the two sets of rows."""
        count, named = self._architecture.sizes[-1], self._named
        names = named.output_names or [f"y{n + 1}" for n in range(count)]
        up = names[0] if count == 1 and named.output_names else "output"
        with style.canvas(ax, x=(*named.input_names, "input")[0], y=up):
            marks = []
            for part, (name, rows) in enumerate(self._rows.items()):
                y, size = target_outputs(self._architecture, rows), 6 if rows.rows < 100 else 4
                for output in range(count):
                    marker, color = ("o", part) if count == 1 else ("o^"[part], output)
                    look: dict[str, Any] = {"color": SERIES[color], "ms": size, "mew": 0}
                    (dots,) = ax.plot(rows.inputs, y[:, output], marker, **look)
                marks.append((dots, name))
            ax.margins(y=0.15)
            colors = [INK] if count == 1 else SERIES[:count]
            lines = [ax.plot([], color=color, lw=2.2, animated=True)[0] for color in colors]
            keys = list(zip(lines, map(style.short, names), strict=True))
            style.legend(ax, [*marks, (lines[0], "network")] if count == 1 else keys)
            style.number_ticks(ax.xaxis, ax.yaxis)
        x = np.linspace(*ax.get_xlim(), 300)[:, None]

        def frame(number: int) -> None:
            for line, y in zip(lines, self._network(number).forward(x).T, strict=True):
                line.set_data(x, y)

        return frame


def _draw_lines(ax: Axes, weights: Floats32, thresholds: Floats32, is_bold: bool) -> None:
    """Where each neuron's sum equals its threshold."""
    for normal, threshold in zip(weights.T.astype(float), thresholds, strict=True):
        if normal.any():
            nearest = normal * threshold / (normal @ normal)
            slope = -normal[0] / normal[1] if normal[1] else np.inf
            ax.axline(tuple(nearest), slope=slope, color=INK, lw=2.2 if is_bold else 1)
