import csv
import json
import queue
import shutil
import threading
import urllib.error
import urllib.parse
import urllib.request
from pathlib import Path

import pytest

from mgcnn.cli import main
from mgcnn.labelling import server
from support.firms import with_duplicates

_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Client:
    def __init__(self, address):
        self.address = address

    def send(self, path, body=None, **headers):
        """The status, the headers and the content."""
        headers = {"Content-Type": "application/json"} | {k.replace("_", "-"): v for k, v in headers.items()}
        url = urllib.parse.urljoin(self.address, path)
        request = urllib.request.Request(url, body and json.dumps(body).encode(), headers)
        try:
            response = _DIRECT.open(request, timeout=60)
        except urllib.error.HTTPError as error:
            response = error
        with response:
            return response.status, response.headers, response.read()

    def ask(self, path, **body):
        status, _, content = self.send(path, body or None)
        assert status == 200, content
        return json.loads(content)

    def answer(self, a, b, label):
        return self.ask("answers", add=[[a, b, label]])

    def groups(self, query=""):
        return sorted(card["rows"] for card in self.ask(f"review?query={query}")["cards"])


@pytest.fixture
def client_of():
    return Client


@pytest.fixture(autouse=True)
def tables(tmp_path, monkeypatch):
    """customers.csv has the groups [0, 3, 13], [1, 5] and [2, 9]. firms.csv is old.csv and new.csv."""
    monkeypatch.chdir(tmp_path)
    shutil.copy(Path(__file__).parents[2] / "examples" / "customers.csv", tmp_path)
    rows, _ = with_duplicates(60, 30)
    for name, part in {"firms.csv": rows, "old.csv": rows[:60], "new.csv": rows[60:]}.items():
        with Path(name).open("w", newline="") as file:
            csv.writer(file).writerows([list(rows[0]), *(row.values() for row in part)])


@pytest.fixture
def serve(monkeypatch):
    """Runs `mgcnn label` in a thread, and gives a client of it."""
    started, running, make = queue.Queue(), [], server.make_page_server

    def noting(*arguments):
        started.put(made := make(*arguments))
        return made

    def run(arguments):
        try:
            main(["label", *arguments])
        except BaseException as error:
            started.put(error)

    def start(*arguments, labels="labels.csv"):
        threading.Thread(target=run, args=[[*arguments, "--labels", labels]], daemon=True).start()
        if isinstance(made := started.get(timeout=120), BaseException):
            raise made
        running.append(made[0])
        return Client(made[1])

    monkeypatch.setattr(server, "make_page_server", noting)
    monkeypatch.setattr(server, "favour_answers", lambda: None)
    yield start
    for page in running:
        threading.Thread(target=page.shutdown, daemon=True).start()  # which takes half a second
