"""How the scripts that apexbuild runs in the target Python talk to it."""

import json
import os
import sys
import time
from typing import Any

# Taken now, since the recorder gives sys.argv to setup.py.
_REQUEST, _REPLY, _ANNOUNCEMENT = sys.argv[1:4]


def wait_for_request() -> Any:
    while not os.path.exists(_REQUEST):
        time.sleep(0.02)
    with open(_REQUEST, encoding="utf-8") as file:
        return json.load(file)


def announce(news: object) -> None:
    """For what apexbuild must know before it can make its request."""
    with open(_ANNOUNCEMENT, "w", encoding="utf-8") as file:
        json.dump(news, file)


def reply(answer: object) -> None:
    with open(_REPLY, "w", encoding="utf-8") as file:
        json.dump(answer, file)


def leave() -> None:
    """Ends at once: taking torch apart in good order costs most of a second."""
    sys.stdout.flush()
    os._exit(0)
