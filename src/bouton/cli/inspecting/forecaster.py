"""`bouton inspect` for a forecaster: its question, its backtest and what it reads."""

from dataclasses import asdict

from bouton.cli.inspecting.request import Findings, Request
from bouton.core.errors import InputError
from bouton.forecasting.forecaster import Forecaster


def examine(forecaster: Forecaster, request: Request) -> Findings:
    if request.data or request.trace.row or request.damage.knock_out:
        raise InputError(
            f"{request.name} holds a forecaster, which is inspected without DATA, --row or "
            "--knock-out. To run it on a log, use bouton predict."
        )
    inputs = forecaster.predictor.features
    return Findings(forecaster.page(), asdict(forecaster.summary) | {"inputs": inputs})
