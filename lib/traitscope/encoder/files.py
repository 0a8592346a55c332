"""Finds an encoder's files, and downloads them the first time."""

import json
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from traitscope.errors import TraitscopeError, brief

CONFIG = "config.json"
WEIGHTS = "model.safetensors"
TOKENIZER = "tokenizer.json"
# The `model_type` of a static encoder, and the name of the one that comes with traitscope.
STATIC_TYPE = "traitscope-static"
BUNDLED = "static:minilm"
_FILES = [CONFIG, WEIGHTS, "tokenizer*.json", "vocab.*", "merges.txt", "sentencepiece.bpe.model"]
_MINILM = {"model_type": "bert", "num_hidden_layers": 6, "hidden_size": 384, "hidden_act": "gelu"}


def fetch_encoder(name: str, revision: str = "") -> Path:
    """The folder that `name` is, or the hub's model of that name. A cached one needs no network."""
    folder = Path(__file__).with_name("minilm") if name == BUNDLED else Path(name).expanduser()
    if not folder.is_dir():
        folder = _from_cache(name, revision) or _download(name, revision)
    if not _is_whole(folder):
        raise TraitscopeError(
            f"The encoder {name} lacks {CONFIG}, {WEIGHTS} or its tokenizer. "
            "Give a folder written by `save_pretrained` of transformers."
        )
    return folder


def portable_name(name: str, revision: str) -> dict[str, str]:
    """Its `name` without this machine's path, and its `revision` as a commit on the hub."""
    if name == BUNDLED or Path(name).expanduser().is_dir():
        return {"name": Path(name).name, "revision": ""}
    return {"name": name, "revision": fetch_encoder(name, revision).name}


def check_encoder(folder: Path) -> None:
    """Fails unless its files can be read. It needs no torch."""
    try:
        json.loads((folder / CONFIG).read_bytes())
        safe_open(folder / WEIGHTS, "numpy")
    except (OSError, ValueError, SafetensorError) as error:
        raise TraitscopeError(
            f"The encoder in {folder} is damaged ({brief(error)}). Copy or download it again."
        ) from None


def teacher_of(folder: Path) -> dict[str, str] | None:
    """For a static encoder, the `name` and `revision` of the transformer that it imitates."""
    config = json.loads((folder / CONFIG).read_bytes())
    return config["teacher"] if config.get("model_type") == STATIC_TYPE else None


def is_bert(config: dict[str, Any]) -> bool:
    """Whether it has the design whose forward pass is written here."""
    positions = config.get("position_embedding_type", "absolute")
    is_of_family = config.get("model_type") in ("bert", "roberta")
    return is_of_family and (config.get("hidden_act"), positions) == ("gelu", "absolute")


def suits_int8(folder: Path) -> bool:
    """Whether int8 may be its default. What it does to scores is measured for MiniLM alone."""
    return _MINILM.items() <= json.loads((folder / CONFIG).read_bytes()).items()


def _is_whole(folder: Path) -> bool:
    has_tokenizer = (folder / TOKENIZER).exists() or any(folder.glob("vocab.*"))
    return has_tokenizer and (folder / CONFIG).exists() and (folder / WEIGHTS).exists()


def _from_cache(name: str, revision: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    try:
        weights = try_to_load_from_cache(name, WEIGHTS, revision=revision or None)
    except ValueError:
        raise TraitscopeError(
            f"The encoder {name} is neither a folder nor the name of a model on Hugging Face."
        ) from None
    folder = Path(weights).parent if isinstance(weights, str) else None
    return folder if folder and _is_whole(folder) else None


def _download(name: str, revision: str) -> Path:
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(name, revision=revision or None, allow_patterns=_FILES))
    except Exception as error:  # The hub's client and its transport each raise their own.
        raise TraitscopeError(
            f"Cannot download the encoder {name}: {brief(error)}\n"
            f"Without a network, run `hf download {name}` elsewhere and copy the cache (HF_HOME)."
        ) from None
