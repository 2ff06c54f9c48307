"""The `mgcnn` command. Each subcommand is a module with `run(argv)`, imported only when asked for."""

import errno
import importlib
import logging
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from mgcnn import __version__
from mgcnn.errors import InputError

_COMMANDS = {
    "search": "find the best entries of a list for each query",
    "link": "find each row's partner in another table",
    "dedupe": "find the rows of a table that are one thing",
    "label": "label doubtful pairs and review the result, in the browser",
    "index": "save a list, ready to search",
    "fit": "train a model from a config",
    "validate": "measure a model or checkpoint on the validation data",
    "test": "measure a model or checkpoint on the test data",
    "configs": "list the bundled configs, or print one",
    "score": "score each pair of a file",
    "evaluate": "measure a model on a labelled file",
    "rank": "order candidates for a query, best first",
    "explain": "show which phrases of two texts matched",
    "export": "write a model as ONNX",
    "sweep": "train a grid of settings and seeds",
    "compare": "tabulate an experiment's runs",
    "clauses": "build clause-coherence files from plain text",
    "ui": "open the MLflow UI on this folder's runs",
}
# The modules whose packages have another name.
_PACKAGES = {"google": "protobuf", "sklearn": "scikit-learn", "yaml": "pyyaml"}


def _usage() -> str:
    commands = "\n".join(f"  {name:<10}{purpose}" for name, purpose in _COMMANDS.items())
    return (
        "usage: mgcnn COMMAND [options]\n\nSearch texts, and train and use small models for pairs.\n\n"
        f"{commands}\n\n`mgcnn COMMAND --help` describes one. Start with:\n"
        "  mgcnn fit --config quickstart --output model/"
    )


def _log_to_stderr() -> None:
    logger = logging.getLogger("mgcnn")
    logger.handlers = [logging.StreamHandler(sys.stderr)]
    logger.setLevel(logging.INFO)
    logger.propagate = False


def main(argv: Sequence[str] | None = None) -> None:
    command, *rest = (sys.argv[1:] if argv is None else argv) or ["--help"]
    if command in ("-h", "--help"):
        print(_usage())
        return
    if command == "--version":
        print(f"mgcnn {__version__}")
        return
    _log_to_stderr()
    try:
        if command not in _COMMANDS:
            raise InputError(f"there is no command {command!r}. Choose from: {', '.join(_COMMANDS)}.")
        importlib.import_module(f"mgcnn.cli.{command}").run(rest)
        sys.stdout.flush()
    except InputError as error:
        _fail(str(error))
    except ModuleNotFoundError as error:  # the smallest install only scores
        module = (error.name or "").partition(".")[0]
        _fail(
            f"`mgcnn {command}` needs the package {_PACKAGES.get(module, module)}. "
            "Install mgcnn with its dependencies: `pip install .` in its clone."
        )
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:  # the reader left, as `| head` does
        _drop_standard_output()
        sys.exit(141)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        _drop_standard_output()
        _fail(f"can't write {error.filename or 'the results'} ({error.strerror}). Free some space.")


def _fail(message: str) -> NoReturn:
    print(f"mgcnn: error: {message}", file=sys.stderr)
    sys.exit(2)


def _drop_standard_output() -> None:
    """Python would complain again when it flushes at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
