"""`dualform compile`"""

import os
import time
import warnings
from pathlib import Path

from dualform.cli.console import say
from dualform.errors import InputError


def compile_loops() -> None:
    """Compile every inner loop now, so that no later call has to wait for it."""
    from dualform.cli.compile_examples import EXAMPLES
    from dualform.compiled import loops, unsaved

    started = time.perf_counter()
    for title, example in EXAMPLES.items():
        say(f"Compiling {title}.")
        with warnings.catch_warnings(action="ignore"):  # The examples' results do not matter.
            example()
    if unsaved:
        raise InputError(
            f"The compiled code could not be saved: {unsaved[0]}. Set NUMBA_CACHE_DIR to a folder "
            "that you can write to, now and for later runs."
        )
    used = [loop for loop in loops if loop.signatures]
    folder = Path(os.path.commonpath([loop.stats.cache_path for loop in used]))
    say(f"Done in {time.perf_counter() - started:.0f} s. The code is kept under {folder}.")
    say("It serves this Python, this Numba and this kind of processor. Any other compiles anew.")
