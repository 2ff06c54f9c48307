"""How a model's folder says that texts are to be embedded, in the files of sentence-transformers."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from mgcnn.errors import InputError

POOLINGS = ("mean", "cls", "max", "lasttoken", "weightedmean")
# The older spelling has a flag for each. Dividing by a length's root changes no direction.
_POOLING_FLAGS = {
    "cls_token": "cls",
    "max_tokens": "max",
    "mean_tokens": "mean",
    "mean_sqrt_len_tokens": "mean",
    "weightedmean_tokens": "weightedmean",
}


class NotAnEncoderError(InputError):
    """The model's files are at hand, but it can't embed a text: it is a static table, for example."""


@dataclass
class EmbeddingSettings:
    pooling: str = "mean"
    prompt: str = ""  # goes before every text
    pool_prompt: bool = True  # whether the prompt's own states are pooled
    max_tokens: int | None = None
    lower_case: bool = False

    @classmethod
    def read(cls, folder: Path) -> Self:
        """Raises NotAnEncoderError with the reason if the folder asks for what can't be done here."""
        modules = [(m["type"].rpartition(".")[2], m["path"]) for m in _read(folder / "modules.json", [])]
        steps = [kind for kind, _ in modules if kind != "Normalize"]
        if "StaticEmbedding" in steps or model_type(folder) == "model2vec":
            raise NotAnEncoderError("it is a static table of vectors")
        if not modules:
            return cls()
        if steps != ["Transformer", "Pooling"] or modules[0][1]:
            raise NotAnEncoderError(
                f"its modules are {', '.join(f'{path}/{kind}' for kind, path in modules)}"
            )
        pooling = json.loads((folder / modules[1][1] / "config.json").read_bytes())
        flags = [key.removeprefix("pooling_mode_") for key, on in pooling.items() if on and "_mode_" in key]
        modes = pooling.get("pooling_mode") or flags
        mode = modes if isinstance(modes, str) else " and ".join(modes)
        if (mode := _POOLING_FLAGS.get(mode, mode)) not in POOLINGS:
            raise NotAnEncoderError(f"its pooling is {mode or 'not given'}")
        reading = _read(folder / "sentence_bert_config.json", {})
        return cls(
            mode,
            _symmetric_prompt(_read(folder / "config_sentence_transformers.json", {})),
            pooling.get("include_prompt", True),
            reading.get("max_seq_length"),
            reading.get("do_lower_case", False),
        )

    def write(self, folder: Path) -> None:
        modules = {"Transformer": "", "Pooling": "1_Pooling"}
        files = {
            "modules.json": [{"type": kind, "path": path} for kind, path in modules.items()],
            "1_Pooling/config.json": {"pooling_mode": self.pooling, "include_prompt": self.pool_prompt},
            "sentence_bert_config.json": {
                "max_seq_length": self.max_tokens,
                "do_lower_case": self.lower_case,
            },
            "config_sentence_transformers.json": {
                "prompts": {"query": self.prompt},
                "default_prompt_name": "query",
            },
        }
        (folder / "1_Pooling").mkdir(exist_ok=True)
        for name, content in files.items():
            (folder / name).write_text(json.dumps(content))


def model_type(folder: Path) -> str | None:
    """None if there is no config.json."""
    # The first releases of model2vec wrote a config without a type.
    return _read(folder / "config.json", {"model_type": None}).get("model_type", "model2vec")


def _read(path: Path, default: Any) -> Any:
    return json.loads(path.read_bytes()) if path.is_file() else default


def _symmetric_prompt(config: dict[str, Any]) -> str:
    """Both texts of a pair get one prompt, since a score must not depend on which is the query."""
    prompts = config.get("prompts") or {}
    if name := config.get("default_prompt_name"):
        return prompts[name]
    # A model whose documents have no prompt reads bare texts well. Any other was never trained on them.
    document = prompts.get("document") or prompts.get("passage") or prompts.get("corpus")
    return (prompts.get("query") or document) if document else ""
