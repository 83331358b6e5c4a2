"""A Jupyter server on loopback, which keeps its settings in a temporary folder."""

import json
import os
import secrets
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

from tools.chapters import ROOT

PATIENCE = 120_000  # milliseconds; generous, because nothing here is a speed test
LECTURERS_LAB = [sys.executable, "-m", "jupyterlab"]
READERS_LAB = [ROOT / "binder/start", *LECTURERS_LAB]


@contextmanager
def jupyter(command, home, cwd):
    """Run a command that starts JupyterLab. Yields its address and its token."""
    token = secrets.token_hex()
    settings = home / "config/lab/user-settings/@jupyterlab/notebook-extension"
    settings.mkdir(parents=True)
    # Render the cells that are off screen too, so that all can be checked.
    (settings / "tracker.jupyterlab-settings").write_text('{"windowingMode": "none"}')
    config = {
        "ServerApp": {"allow_root": True, "ip": "127.0.0.1", "port": 0},
        "IdentityProvider": {"token": token},
        "LabApp": {
            "open_browser": False,
            "expose_app_in_browser": True,
            "extension_manager": "readonly",
            "news_url": "",
            "check_for_updates_class": "jupyterlab.NeverCheckForUpdate",
        },
    }
    (home / "config/jupyter_config.json").write_text(json.dumps(config))
    folders = {
        "JUPYTER_CONFIG_DIR": f"{home}/config",
        "JUPYTER_DATA_DIR": f"{home}/data",
        "JUPYTER_RUNTIME_DIR": str(home),
    }
    server = subprocess.Popen(
        command, cwd=cwd, env=os.environ | folders, stderr=subprocess.DEVNULL
    )
    try:
        yield wait_for_address(home), token
    finally:
        server.terminate()
        server.wait()


def wait_for_address(runtime):
    for _ in range(240):
        time.sleep(0.5)
        for record in runtime.glob("jpserver-*.json"):
            if text := record.read_text():
                return json.loads(text)["url"]
    pytest.fail("JupyterLab did not start.")
