"""Neural networks for tables, trained fast on the processor you already have."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from bouton.core.forking import watch_forks

if TYPE_CHECKING:
    from bouton.core.errors import InputError as InputError
    from bouton.core.errors import Interrupted as Interrupted
    from bouton.estimators.classifier import Classifier as Classifier
    from bouton.estimators.perceptron import Perceptron as Perceptron
    from bouton.estimators.regressor import Regressor as Regressor
    from bouton.estimators.self_organizing_map import SelfOrganizingMap as SelfOrganizingMap
    from bouton.files.table import read_table as read_table
    from bouton.forecasting.forecaster import Forecaster as Forecaster
    from bouton.forecasting.training import forecast as forecast
    from bouton.loading import load as load
    from bouton.maps.map import Map as Map
    from bouton.model.model import Model as Model
    from bouton.model.training import train as train
    from bouton.network.convolution.layers import Conv as Conv
    from bouton.network.convolution.layers import GlobalPool as GlobalPool
    from bouton.network.convolution.layers import Pool as Pool
    from bouton.network.hopfield import Hopfield as Hopfield
    from bouton.network.network import Network as Network
    from bouton.routes.result import Route as Route
    from bouton.routes.route import route as route
    from bouton.search.minimize import minimize as minimize
    from bouton.tuning.hyperparameters.tune import tune as tune
    from bouton.tuning.inputs.optimize import optimize as optimize

# Names load on first use, so that a program pays only for the libraries that it needs.
_HOMES = {
    "InputError": "core.errors",
    "Interrupted": "core.errors",
    "Network": "network.network",
    "Conv": "network.convolution.layers",
    "Pool": "network.convolution.layers",
    "GlobalPool": "network.convolution.layers",
    "Model": "model.model",
    "train": "model.training",
    "forecast": "forecasting.training",
    "load": "loading",
    "Classifier": "estimators.classifier",
    "Regressor": "estimators.regressor",
    "Perceptron": "estimators.perceptron",
    "SelfOrganizingMap": "estimators.self_organizing_map",
    "Map": "maps.map",
    "Forecaster": "forecasting.forecaster",
    "Hopfield": "network.hopfield",
    "minimize": "search.minimize",
    "tune": "tuning.hyperparameters.tune",
    "optimize": "tuning.inputs.optimize",
    "read_table": "files.table",
    "route": "routes.route",
    "Route": "routes.result",
}
__all__ = list(_HOMES)

watch_forks()


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'bouton' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"bouton.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
