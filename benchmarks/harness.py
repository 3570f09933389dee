"""What the benchmarks share: whole processes timed with their peak memory."""

import os
import platform
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from importlib.metadata import version

import joblib


@dataclass(frozen=True)
class Measured:
    seconds: float
    gigabytes: float
    output: str


def in_process(*arguments: object) -> Measured:
    """Run Python with these arguments, from its start to its exit."""
    with tempfile.TemporaryFile("w+") as errors:
        started = time.perf_counter()
        command = [sys.executable, *map(str, arguments)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, text=True) as process:
            output = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        if status:
            errors.seek(0)
            sys.exit(errors.read())
    return Measured(
        seconds, usage.ru_maxrss / (2**30 if sys.platform == "darwin" else 2**20), output
    )


def machine() -> str:
    packages = ", ".join(f"{name} {version(name)}" for name in ("numpy", "numba", "scikit-learn"))
    return f"{platform.system()} {platform.machine()}, {joblib.cpu_count()} cores; {packages}"
