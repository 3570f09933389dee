"""Where the files are that each release wrote with its own code."""

from pathlib import Path

FIRST, SECOND = (
    Path(__file__).parents[1] / "fixtures/releases" / name for name in ("1ed4a47", "1ec426b")
)
