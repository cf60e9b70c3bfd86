"""The commands as the window runs them: out of a flight's way, telling every step, and tidy when stopped."""

import os
import signal
import sys

from groundstation.cli import output
from groundstation.cli.main import app
from groundstation.link.processes import yield_to_flight

# A session of its own, or Linux would lower the window's priority with this one's.
if sys.platform != "win32":
    os.setsid()
yield_to_flight()
signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
output.PLAIN_PROGRESS_PERIOD_S = -1
app()
