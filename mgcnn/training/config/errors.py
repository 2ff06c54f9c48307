"""Short messages for the mistakes that jsonargparse and Lightning find."""

import re
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from jsonargparse import ArgumentError
from lightning.pytorch.utilities.exceptions import MisconfigurationException

from mgcnn.errors import InputError


@contextmanager
def as_input_errors() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except ArgumentError as error:
        raise InputError(_brief(str(error))) from error
    except (MisconfigurationException, ValueError) as error:
        cause = error.__cause__
        while cause and not isinstance(cause, InputError):  # jsonargparse wraps what a constructor raises
            cause = cause.__cause__
        *_, (frame, _) = traceback.walk_tb(error.__traceback__)
        if cause or frame.f_globals["__name__"].startswith(("lightning.", "jsonargparse.")):
            raise InputError(str(cause or error).strip()) from error
        raise


def _brief(report: str) -> str:
    """jsonargparse nests a report for each level of the key and each type that it tried."""
    if re.search("are required: (data|model)|Not a valid subclass of Text", report):
        return "name a config first, such as quickstart, and any overlays after it."
    lines = [line.lstrip("- ") for line in report.splitlines()]
    key = ".".join(re.findall(r'Parser key "(.+?)"', report))
    classes = re.findall(r"Problem with given class_path '(.+?)'", report)
    noise = "Parser key|Does not val|Subtypes|Errors|Problem with|Given value|.*NoneType|Expected a path"
    problem = "; ".join(dict.fromkeys(line for line in lines if line and not re.match(noise, line)))
    if unknown := re.match(r"Option '([^.']+).*' is not accepted", problem):
        problem = f"{classes[-1] if classes else 'a config'} has no setting {unknown[1]!r}"
    elif unknown := re.match(r"Expected a dot import path string: (.*)", problem):
        problem = f"there is no class {unknown[1]} of the kind that goes here"
    problem = re.sub(r"a <class '(.+?)'>", r"\1", problem).replace("a typing.Literal", "one of ")
    usage = "`mgcnn fit --config NAME --print_config` shows every setting."
    return f"{f'`{key}`: ' if key else ''}{problem.rstrip('.')}.\n{usage}"
