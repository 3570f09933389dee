"""Run the tests on the oldest or the newest libraries that pyproject.toml allows.

Usage: python scripts/check_versions.py oldest|newest [--python PYTHON] [pytest's arguments]

It needs uv (pip install uv), which builds the environment, and fetches the Python unless --python
gives the path of one. The environment is kept, so a second run starts at once. With the newest
libraries a deprecation warning is an error, in the commands that the tests start too.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[1]
PYTHONS = {"oldest": "3.11", "newest": "3.15"}
RESOLUTIONS = {"oldest": "lowest-direct", "newest": "highest"}
DEPRECATIONS = ("DeprecationWarning", "PendingDeprecationWarning", "FutureWarning")


def run(*command: object, **variables: str) -> None:
    arguments = [str(part) for part in command]
    if status := subprocess.call(arguments, cwd=PROJECT, env=os.environ | variables):
        sys.exit(status)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("end", choices=PYTHONS)
    parser.add_argument("--python", help="for a new environment: a version, or a path")
    parser.add_argument("--environments", type=Path, default=PROJECT / ".versions")
    options, for_pytest = parser.parse_known_args()
    folder = options.environments.resolve() / options.end
    if not folder.exists():
        run("uv", "venv", "--python", options.python or PYTHONS[options.end], folder)
    python = folder / ("Scripts" if os.name == "nt" else "bin") / "python"
    wanted = "--upgrade", "--resolution", RESOLUTIONS[options.end], "--only-binary", ":all:"
    run("uv", "pip", "install", "--quiet", "--python", python, *wanted, "--editable", ".[test]")
    run("uv", "pip", "list", "--python", python)

    variables = {"NUMBA_CACHE_DIR": str(folder / "compiled")}
    if options.end == "newest":
        variables["PYTHONWARNINGS"] = ",".join(f"error::{kind}" for kind in DEPRECATIONS)
    run(python, "-m", "pytest", *for_pytest, **variables)


if __name__ == "__main__":
    main()
