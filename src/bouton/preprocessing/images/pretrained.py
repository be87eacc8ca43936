"""Find a backbone's weights: in a folder, or on the Hugging Face Hub, which is asked only once."""

import json
from collections.abc import Callable
from pathlib import Path

import safetensors.numpy

from bouton.core.errors import InputError
from bouton.core.extras import require_extra
from bouton.core.notices import notify
from bouton.preprocessing.images.backbone import Backbone

DEFAULT = "facebook/dinov2-small"
_REVISIONS = {DEFAULT: "ed25f3a31f01632728cabb09d1542f84ab7b0056"}
_CONFIG, _WEIGHTS = "config.json", "model.safetensors"
_ARCHITECTURE = {"model_type": "dinov2", "hidden_act": "gelu", "use_swiglu_ffn": False}


def load_backbone(given: str, sides: tuple[int, int]) -> Backbone:
    """`given` is "auto", a folder, or a name on the Hub with any @revision."""
    if given != "auto" and (folder := Path(given).expanduser()).is_dir():
        require_extra("photos", "A pretrained backbone", "onnx", "onnxruntime")
        return _read(folder.resolve().name, folder.joinpath, sides)
    require_extra("photos", "A pretrained backbone", "huggingface_hub", "onnx", "onnxruntime")
    name, _, revision = (DEFAULT if given == "auto" else given).partition("@")
    return _read(name, lambda file: _fetch(name, revision or _REVISIONS.get(name), file), sides)


def _fetch(name: str, revision: str | None, file: str) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        if isinstance(cached := try_to_load_from_cache(name, file, revision=revision), str):
            return Path(cached)
        if file == _WEIGHTS:
            text = "Downloading {name} from Hugging Face, once. No image leaves this machine."
            notify(text, name=name)
        return Path(hf_hub_download(name, file, revision=revision))
    except Exception as error:  # Those of its HTTP client come through, and differ by version.
        raise InputError(
            f"Cannot download {name} from Hugging Face ({type(error).__name__}). Check the name "
            f"and the connection, or give --pretrained a folder with {_CONFIG} and {_WEIGHTS}."
        ) from error


def _read(name: str, path_of: Callable[[str], Path], sides: tuple[int, int]) -> Backbone:
    try:
        config = json.loads(path_of(_CONFIG).read_bytes())
        for key, wanted in _ARCHITECTURE.items():
            if config[key] != wanted:
                raise ValueError(f"its {key} is {config[key]!r}")
        weights = safetensors.numpy.load_file(path_of(_WEIGHTS))
        return Backbone.from_checkpoint(name, config, weights, sides)
    except InputError:
        raise
    except (OSError, ValueError, LookupError, TypeError, safetensors.SafetensorError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(
            f"Cannot use {name} as a backbone: {cause}. It must be a small, base or large DINOv2, "
            f"with {_CONFIG} and {_WEIGHTS} as {DEFAULT} has them."
        ) from error
