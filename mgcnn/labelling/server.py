"""The page's server. Every address starts with a secret, so only who sees the printed one gets in."""

import gc
import hmac
import secrets
import socket
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from flask import Flask, Response, abort, request
from werkzeug.exceptions import HTTPException
from werkzeug.serving import BaseWSGIServer, WSGIRequestHandler, make_server

from mgcnn.errors import InputError
from mgcnn.files.output import FORMATS, write_file
from mgcnn.labelling.differences import side_by_side
from mgcnn.labelling.labels_file import Change, Verdict
from mgcnn.labelling.review import Review, evidence, summary
from mgcnn.labelling.session import Session
from mgcnn.records.decisions import checked_threshold

HOST = "127.0.0.1"
# From whether rows are merged, the format and the threshold: a file's name, and the command that writes it.
Command = Callable[[bool, str, float], tuple[str, str]]
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Cache-Control": "no-store",
}
_DISPUTES_SHOWN, _STEPS_SHOWN = 3, 20


def listen(port: int) -> socket.socket:
    try:
        return socket.create_server((HOST, port))
    except (OSError, OverflowError) as error:
        raise InputError(
            f"--port {port}: can't listen there ({error}). Leave it out for a free one."
        ) from error


def make_page_server(
    session: Session, command: Command, listener: socket.socket
) -> tuple[BaseWSGIServer, str]:
    """The server, and its address."""
    secret, port = secrets.token_urlsafe(18), listener.getsockname()[1]
    app = _app(session, command, secret)
    server = make_server(HOST, port, app, threaded=True, request_handler=_Handler, fd=listener.fileno())
    return server, f"http://{HOST}:{port}/{secret}/"


def favour_answers() -> None:
    """A request waits for the refit's thread after each system call, and through each garbage collection."""
    sys.setswitchinterval(0.0002)
    gc.freeze()


class _Handler(WSGIRequestHandler):
    disable_nagle_algorithm = True

    def log(self, *_: Any) -> None:
        """A log of the requests would hold the secret."""


def _app(session: Session, command: Command, secret: str) -> Flask:
    app, root = Flask(__name__, static_url_path=f"/{secret}/static"), f"/{secret}"
    left, right, review = session.left, session.right, Review(session.left, session.right)
    _guard(app, secret)

    def state() -> dict[str, Any]:
        now = session.state()
        return now | {
            "tables": [side.table.name for side in ([left] if left is right else [left, right])],
            "file": str(session.file.path),
            "question": now["question"] and side_by_side(left, right, *now["question"]),
            "disputed": len(now["disputes"]),
            "disputes": [
                [{"verdict": v, "texts": [left.text(v[0]), right.text(v[1])]} for v in found[:_STEPS_SHOWN]]
                for found in now["disputes"][:_DISPUTES_SHOWN]
            ],
        }

    def changed(undo: Change) -> dict[str, Any]:
        return {"undo": undo._asdict(), "state": state()}

    def verdicts(name: str) -> list[Verdict]:
        found = []
        for item in _given(name, list, []):
            match item:
                case [a, b, bool() | None as label] if left is not right or a != b:
                    found.append((_row(a, left.table.rows), _row(b, right.table.rows), label))
                case _:
                    raise InputError("An answer is two rows and true, false or null.")
        return found

    def group() -> list[int]:
        if left is not right:
            raise InputError("Only the rows of one table form groups.")
        return [_row(row, left.table.rows) for row in _given("rows", list)]

    def chosen_file() -> tuple[bool, str, str]:
        merged, form = request.args.get("merged") == "true", request.args.get("format", "csv")
        if form not in FORMATS:
            raise InputError(f"The formats are {', '.join(FORMATS)}.")
        return merged, *command(merged, form, session.threshold)

    @app.get(f"{root}/")
    def page() -> Response:
        return app.send_static_file("index.html")

    app.get(f"{root}/state")(state)

    @app.post(f"{root}/answers")
    def answers() -> dict[str, Any]:
        change = Change(verdicts("remove"), verdicts("add"))
        ask = change.remove[0][:2] if change.remove and _given("ask_again", bool, False) else None
        return changed(session.change(change, ask))

    @app.post(f"{root}/join")
    def join() -> dict[str, Any]:
        return changed(session.join(group()))

    @app.post(f"{root}/take-out")
    def take_out() -> dict[str, Any]:
        return changed(session.take_out(_row(_given("row", int), left.table.rows), group()))

    @app.post(f"{root}/threshold")
    def threshold() -> dict[str, Any]:
        session.threshold = checked_threshold(_given("threshold", int | float))
        return {}

    @app.get(f"{root}/review")
    def cards() -> dict[str, Any]:
        with session.current() as decisions:
            return review.page(decisions, request.args.get("query", ""), request.args.get("page", 0, int))

    @app.get(f"{root}/evidence/<int:a>/<int:b>")
    def why(a: int, b: int) -> dict[str, Any]:
        with session.current() as decisions:
            return evidence(decisions, a, b)

    @app.get(f"{root}/result")
    def result() -> dict[str, Any]:
        with session.current() as decisions:
            _, name, line = chosen_file()
            return {"summary": summary(decisions), "name": name, "command": line, "folder": str(Path.cwd())}

    @app.get(f"{root}/download")
    def download() -> Response:
        with session.current() as decisions, tempfile.TemporaryDirectory() as folder:
            if session.file.disputes:
                raise InputError("Some answers contradict each other. Settle those first.")
            merged, name, _ = chosen_file()
            write_file(decisions.to_table(merged), path := Path(folder, name))
            response = Response(path.read_bytes(), mimetype="application/octet-stream")
        response.headers["Content-Disposition"] = "attachment"
        return response

    return app


def _guard(app: Flask, secret: str) -> None:
    @app.before_request
    def admit() -> None:
        # Any port will do, as through an SSH tunnel. Another name is another site's, pointed at this machine.
        host = request.headers.get("Host", "")
        is_local = host.partition(":")[0] in (HOST, "localhost")
        is_own = request.headers.get("Origin", f"http://{host}") == f"http://{host}"
        knows = hmac.compare_digest(request.path[1:].partition("/")[0].encode(), secret.encode())
        if not (is_local and is_own and knows):
            abort(403, "Open the whole address that `mgcnn label` printed. Each start has a new one.")

    @app.after_request
    def confine(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    @app.errorhandler(InputError)
    def mistake(error: InputError) -> Response:
        return Response(str(error).encode(errors="replace"), 400, mimetype="text/plain")

    @app.errorhandler(HTTPException)
    def refusal(error: HTTPException) -> Response:
        return Response(error.description, error.code, mimetype="text/plain")


def _given(name: str, kind: Any, default: Any = None) -> Any:
    body = request.get_json()
    if not isinstance(body, dict) or not isinstance(value := body.get(name, default), kind):
        raise InputError(f"The request lacks a proper {name}.")
    return value


def _row(row: object, rows: int) -> int:
    if type(row) is not int or not 0 <= row < rows:
        raise InputError(f"There is no row {row!r:.20}.")
    return row
