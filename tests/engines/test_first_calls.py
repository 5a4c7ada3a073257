"""A runtime's first calls may come from many threads at once. Only a new process has not made them yet."""

import subprocess
import sys

PROGRAM = """
import builtins, threading, time
import numpy as np
from ocrserve.engines.openvino.core import shared_core

shared_core()
import openvino

def first_call():
    together.wait()
    openvino.Tensor(np.zeros(1, openvino.Type.u8.to_dtype()), shared_memory=True).data

def slowly(*given, load=builtins.__import__, **named):
    time.sleep(0.05)
    return load(*given, **named)

# The first call imports NumPy's interface, and the other thread runs meanwhile.
builtins.__import__ = slowly
together = threading.Barrier(2)
for _ in range(together.parties):
    threading.Thread(target=first_call).start()
"""


def test_the_first_arrays_do_not_deadlock_openvino():
    done = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, "")
