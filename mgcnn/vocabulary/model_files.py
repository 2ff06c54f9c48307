"""The files of a Hugging Face model, which is given as a folder or as a name on the Hub."""

from pathlib import Path

from mgcnn.cache import checksum, digest
from mgcnn.errors import explained
from mgcnn.files.display import printable

_SETTINGS = [
    "config.json",
    "modules.json",
    "*/config.json",
    "sentence_*config.json",
    "config_sentence_*.json",
]


def model_folder(model: str | Path, *files: str, setting: str = "--vectors") -> Path:
    """A folder with the model's settings, and those of `files` that it has.

    A model stays at the revision that was first downloaded, and then needs no network.
    """
    if (folder := Path(model).expanduser()).is_dir():
        return folder
    from huggingface_hub import errors, snapshot_download
    from huggingface_hub.utils import disable_progress_bars

    with explained(lambda error: download_failure(model, error, setting)):
        try:
            revision = Path(snapshot_download(str(model), allow_patterns=[], local_files_only=True)).name
        except errors.LocalEntryNotFoundError:
            revision = None
        with disable_progress_bars():
            return Path(snapshot_download(str(model), revision=revision, allow_patterns=[*_SETTINGS, *files]))


def model_fingerprint(model: str | Path, *, setting: str = "--vectors") -> str:
    """A cache key that changes with a Hub model's revision, or with the content of a folder."""
    folder = model_folder(model, setting=setting)
    if folder != Path(model).expanduser():
        return digest(str(model), folder.name)  # the Hub's cache names a folder by its commit
    files = sorted(path.relative_to(folder) for path in [*folder.glob("[!.]*"), *folder.glob("[!.]*/*")])
    return digest([(name, checksum(folder / name)) for name in files if (folder / name).is_file()])


def download_failure(model: str | Path, error: Exception, setting: str) -> str:
    return (
        f"{model} is not a folder, and downloading it from Hugging Face failed ({brief(error)}). Check the "
        f"name and the network, or run `hf download {model} --local-dir FOLDER` elsewhere, "
        f"and give {setting} that folder."
    )


def brief(error: Exception) -> str:
    return printable(" ".join(str(error).split())[:200].rstrip(".")) or type(error).__name__
