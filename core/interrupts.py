"""Loading SageMath without handing it Ctrl-C. Import this before anything from `sage` or `fpylll`.

Both load cysignals, whose handler jumps out of whatever C code is running. A jump out of malloc
leaves its lock held, and the next free waits forever. Python's own handler only sets a flag, so an
interrupt then waits for the current call to return, which is safe and takes a moment at most.
"""

import signal
import sys
import threading
from importlib import import_module

_SIGNALS = (signal.SIGINT, signal.SIGHUP, signal.SIGALRM)


def _load_cysignals() -> None:
    # A program that loaded it first, such as a Sage session, has chosen its handler.
    if "cysignals" in sys.modules or threading.current_thread() is not threading.main_thread():
        return
    handlers = {number: signal.getsignal(number) for number in _SIGNALS}
    try:
        import_module("cysignals.signals")
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler or signal.SIG_DFL)


_load_cysignals()
# Sage's modules import each other in circles, which do not resolve from every starting point.
import_module("sage.rings.polynomial.polynomial_ring_constructor")
