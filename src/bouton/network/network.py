"""`Network`: the public class, which adds search, inspection and export to `TrainableNetwork`."""

from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from bouton.core.options import split_options
from bouton.display.page import notebook_view
from bouton.export.writing import Exported, write_onnx
from bouton.files.atomic import PathLike
from bouton.network.inspection.names import NamedNetwork
from bouton.network.onnx import network_graph
from bouton.network.settings import Settings
from bouton.network.training import TrainableNetwork

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from bouton.network.inspection.ablation import Damage
    from bouton.network.inspection.surface import Surface
    from bouton.network.inspection.trace import Trace
    from bouton.search.result import Found


class Network(TrainableNetwork):
    """A feed-forward network: a multilayer perceptron, or a convolutional network.

    Args:
        sizes: The number of inputs, then of neurons in each layer. For images, their shape
            (height, width, channels) and any `Conv`, `Pool` and `GlobalPool` layers come first.
        activation: For the hidden layers, one name or a name each: "relu", "silu", "sigmoid",
            "tanh", "linear", "step" (0 or 1) or "sign" (-1 or 1).
        output: The output layer's activation: any of those, or "softmax".
        seed: Fixes the initial weights, and every shuffle and dropout mask after them.
        weight_range: Draw the initial weights and thresholds from within this distance of 0.
            By default the weights' range suits each layer's size, and thresholds are 0.
    """

    def search(
        self, x: ArrayLike | None = None, y: ArrayLike | None = None, **options: Any
    ) -> "Found":
        """Train with no gradient: go on from the present weights, and keep the best found.

        It lowers the mean squared error on x and y, or else `cost`, any function of the network.
        docs/tuning.md has the options, which include those of `bouton.minimize`.
        """
        from bouton.network.weight_search import search_weights

        return search_weights(self, x, y, **options)

    def trace(
        self,
        row: ArrayLike,
        target: ArrayLike | None = None,
        *,
        learning_rate: float = 0.1,
        momentum: float = 0.0,
        loss: str | None = None,
        quantile: float | None = None,
        power: float | None = None,
    ) -> "Trace":
        """Every neuron's sum, threshold and output for one row. Print it to see them.

        With a target, also the error gradients, and the change of each weight that one step of
        gradient descent would make. `momentum` adds that share of the last change that training
        with momentum made. The network itself does not change.
        """
        from bouton.network.inspection.tracer import trace_row

        settings = Settings(
            learning_rate=learning_rate,
            momentum=momentum,
            loss=loss,
            quantile=quantile,
            power=power,
        )
        return trace_row(self.state, row, target, settings)

    def knock_out(self, *names: str) -> "Network":
        """A copy without these neurons, such as "1:2", and links, such as "0:1-1:2"."""
        from bouton.network.inspection.ablation import knock_out

        return knock_out(self, names)

    def damage(self, x: ArrayLike, y: ArrayLike, **options: Any) -> "Damage":
        """Ablation: the score as neurons and links are knocked out. See docs/inspecting.md."""
        from bouton.network.inspection.ablation import DamageOptions, measure_damage
        from bouton.network.inspection.scoring import network_scorer

        return measure_damage(network_scorer(self, x, y), *split_options(options, DamageOptions))

    def error_surface(self, x: ArrayLike, y: ArrayLike, **options: Any) -> "Surface":
        """Train a copy, and map the error over two `weights`, with the path that they took."""
        from bouton.network.inspection.surface import error_surface

        return error_surface(self, x, y, **options)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the neurons, and each weight's sign and size; of a convolution, its filters."""
        from bouton.network.plots.weights import diagram

        return diagram(NamedNetwork(self), ax)

    def _repr_html_(self) -> str:
        from bouton.network.report import layer_table, weight_picture

        return notebook_view(weight_picture(NamedNetwork(self)), layer_table(self))

    def to_onnx(self, path: PathLike) -> Exported:
        """Write the network as ONNX, with a contract beside it. See docs/onnx.md."""
        return write_onnx(lambda: network_graph(self), path, self.architecture.parameter_count)
