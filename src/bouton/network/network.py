"""`Network`: layers of neurons, with arrays in and arrays out."""

from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from bouton.files.atomic import PathLike
from bouton.network.base import BaseNetwork
from bouton.network.settings import Settings
from bouton.network.trace import Trace
from bouton.network.tracing import trace_row

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from bouton.explain.damage import Damage
    from bouton.explain.surface import Surface
    from bouton.export.records import Exported
    from bouton.search.result import Found


class Network(BaseNetwork):
    """A feed-forward network.

    Args:
        sizes: The number of inputs, then of neurons in each layer.
        activation: For the hidden layers, one name or a name each: "relu", "silu", "sigmoid",
            "tanh", "linear", "step" (0 or 1) or "sign" (-1 or 1).
        output: The output layer's activation: any of those, or "softmax".
        seed: Fixes the first weights, and every shuffle and dropout mask after them.
        weight_range: Draw the first weights and thresholds from within this distance of 0. By
            default the weights' range suits each layer's size, and thresholds are 0.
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
        loss: str | None = None,
    ) -> Trace:
        """Every neuron's sum, threshold and output for one row. Print it to see them.

        With a target, also the error gradients, and the change of each weight that one step of
        plain gradient descent would make. The network itself does not change.
        """
        return trace_row(self.state, row, target, Settings(learning_rate=learning_rate, loss=loss))

    def knock_out(self, *names: str) -> "Network":
        """A copy without these neurons, such as "1:2", and links, such as "0:1-1:2"."""
        from bouton.explain.damage import knock_out

        return knock_out(self, names)

    def damage(self, x: ArrayLike, y: ArrayLike, **options: Any) -> "Damage":
        """The score as ever more neurons and links are knocked out. See docs/inspecting.md."""
        from bouton.explain.damage import damage_network

        return damage_network(self, x, y, **options)

    def error_surface(self, x: ArrayLike, y: ArrayLike, **options: Any) -> "Surface":
        """Train a copy, and map the error over two `weights`, with the path that they took."""
        from bouton.explain.surface import error_surface

        return error_surface(self, x, y, **options)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the neurons, and each weight's sign and size."""
        from bouton.report import plots

        return plots.network(self, ax)

    def _repr_html_(self) -> str:
        from bouton.report import notebook

        return notebook.network(self)

    def to_onnx(self, path: PathLike) -> "Exported":
        """Write the network as ONNX, with a contract beside it. See docs/onnx.md."""
        from bouton.export import to_onnx

        return to_onnx(self, path)
