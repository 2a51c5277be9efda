"""The `llmol` command."""

import os
import signal
import sys

from . import _llmol
from ._engine import installed_solver


def main() -> int:
    # Python's own handler would only take note, and no Python code runs until the command ends.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    if solver := installed_solver():
        os.environ["LLMOL_Z3"] = solver
    return _llmol.main(["llmol", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
