"""Long work shows a bar to a reader in JupyterLab, and none to the build or nbval."""

from jupyter_client.manager import run_kernel
from nbformat.v4 import new_code_cell, new_notebook

from tools.chapters import PATIENCE, execute

# With no patience, any work is long.
LONG_WORK = """
import numpy as np, stabkit as sk
from stabkit._numerics import diagnostics

diagnostics.PATIENCE = 0
table = sk.reliance_table(sk.LinearClass(), np.eye(5, 2), range(5), epsilon=0.1)
"""


def test_the_build_gets_no_bar(tmp_path):
    notebook = new_notebook(cells=[new_code_cell(LONG_WORK)])
    execute(notebook, tmp_path)
    assert notebook.cells[0].outputs == []


def test_a_front_end_that_can_answer_input_gets_a_bar():
    messages = []
    with run_kernel(startup_timeout=PATIENCE) as kernel:
        kernel.execute_interactive(
            LONG_WORK, allow_stdin=True, output_hook=messages.append
        )
    streams = [m["content"] for m in messages if m["msg_type"] == "stream"]
    assert {stream["name"] for stream in streams} == {"stderr"}
    assert " left, " in "".join(stream["text"] for stream in streams)
