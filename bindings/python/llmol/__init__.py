"""Runs LLMOL programs inside Python.

>>> Engine().load('{"op":"return","value":"$input * 2"}').run(21)
42
"""

from ._engine import Engine, Event, Program, Run
from ._errors import Diagnostic, Error, Failed, Failure, Frame, Invalid, Refused, Suspended, Unproved, Wait
from ._llmol import VERSION
from ._methods import method

__version__ = VERSION

__all__ = [
    "Diagnostic",
    "Engine",
    "Error",
    "Event",
    "Failed",
    "Failure",
    "Frame",
    "Invalid",
    "Program",
    "Refused",
    "Run",
    "Suspended",
    "Unproved",
    "Wait",
    "method",
]
