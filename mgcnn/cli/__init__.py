"""The `mgcnn` command. Each subcommand is a module with `run(argv)`, imported only when asked for."""

import importlib
import logging
import os
import sys
from collections.abc import Sequence

from mgcnn import __version__
from mgcnn.errors import InputError

_COMMANDS = {
    "search": "find the best entries of a list for each query",
    "dedupe": "find the rows of a list that say the same",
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
        print(f"mgcnn: error: {error}", file=sys.stderr)
        sys.exit(2)
    except ModuleNotFoundError as error:  # the smallest install only scores
        print(
            f"mgcnn: error: `mgcnn {command}` needs the package {error.name}. "
            "Install mgcnn with its dependencies: `pip install .` in its clone.",
            file=sys.stderr,
        )
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        # The reader left, as `| head` does. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
