"""Profiles the Python process that imports this at its start.

Unlike `python -m cProfile` and `py-spy record`, this keeps the program's exit status, and works
however the program is started.
"""

import atexit
import os
import sys


def load_the_hidden_module() -> None:
    """This module takes the place of any that the installation has."""
    sys.path.remove(os.path.dirname(__file__))
    ours = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError:
        sys.modules[__name__] = ours


def start_cprofile(folder: str) -> None:
    import cProfile

    profile = cProfile.Profile()
    atexit.register(lambda: profile.dump_stats(f"{folder}/{os.getpid()}.prof"))
    profile.enable()


def start_py_spy(output: str) -> None:
    import signal
    import subprocess

    if sys.platform == "linux":
        import ctypes

        # PR_SET_PTRACER with PR_SET_PTRACER_ANY, so that a child may read us without root.
        ctypes.CDLL(None).prctl(0x59616D61, ctypes.c_ulong(-1), 0, 0, 0)
    flags = ["--format=raw", "--rate=500", "--full-filenames", f"--pid={os.getpid()}"]
    spy = subprocess.Popen(["py-spy", "record", *flags, "-o", output], stdout=subprocess.PIPE)
    if not spy.stdout or not spy.stdout.readline():
        print("py-spy could not attach: it needs ptrace, and on macOS root", file=sys.stderr)
        os._exit(1)

    def stop() -> None:
        spy.send_signal(signal.SIGINT)
        spy.communicate()

    atexit.register(stop)


load_the_hidden_module()
if py_spy_output := os.environ.pop("PROFDATA_PY_SPY", None):
    start_py_spy(py_spy_output)
elif cprofile_folder := os.environ.get("PROFDATA_CPROFILE"):
    start_cprofile(cprofile_folder)
