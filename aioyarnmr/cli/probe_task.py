"""The mapper of `doctor --probe`. It travels as source, so any Python from 3.8 on can run it."""

import platform
import sys
from typing import Any


def mapper(line: str) -> Any:
    yield platform.python_version(), sys.executable
