"""Small listening tests, and their servers."""

import json
import shutil
import threading
from contextlib import contextmanager
from http.client import HTTPConnection
from itertools import product
from pathlib import Path

import numpy as np

from tests.apps.folders import put
from torchse.listening.design import TASKS, WORDS, Stimulus
from torchse.listening.server import Server
from torchse.listening.store import SAMPLE, Store, sound_path, write_plan

TEXT = "I'm in the canoe."


def planned(folder, tasks=TASKS, sentences=2, treatments=("noisy", "cleaned"), snrs=(0,)):
    """A test without its sounds."""
    stimuli = [
        Stimulus(task, f"{task}{place}", f"{task}{place} {snr}", "white", snr, name, TEXT * (task == WORDS))
        for task, place, snr, name in product(tasks, range(sentences), snrs, treatments)
    ]
    write_plan(folder, stimuli, 0)
    return folder


def voiced(folder, seconds=0.05):
    for name in (*range(len(Store(folder).stimuli)), SAMPLE):
        put(sound_path(folder, name), 0.1 * np.sin(np.arange(round(8000 * seconds))), 8000)
    return folder


def format_1(folder):
    return shutil.copytree(Path(__file__).with_name("version1"), folder)


def responses(folder):
    return {own.name: [answer.response for answer in own.answers] for own in Store(folder).listeners()}


@contextmanager
def serving(folder, port=0, **options):
    with Server(Store(folder), port, **options) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def ask(server, address, method="POST", headers=(), **request):
    """The status, headers and body of the reply to what the test's own page could send."""
    connection = HTTPConnection(*server.server_address)
    body = json.dumps({"test": server.proctor.about["test"], **request}) if method == "POST" else None
    connection.request(method, address, body, {"Content-Type": "application/json", **dict(headers)})
    with connection.getresponse() as reply:
        return reply.status, {name: text for name, text in reply.getheaders() if name != "Date"}, reply.read()
