"""What an export reports."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Exported:
    output: str
    contract: str
    """The JSON file beside the graph."""
    inputs: list[dict[str, Any]]
    outputs: list[dict[str, Any]]
    warnings: list[str]
    examples: int
    """How many rows ONNX Runtime answered as the model does."""


def contract_path(graph_path: str) -> str:
    # Not houses.json, which may well be the data.
    return f"{graph_path}.json"
