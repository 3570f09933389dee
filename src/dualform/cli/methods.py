"""`dualform methods`"""

import textwrap

from dualform.cli.console import say
from dualform.text import joined


def methods() -> None:
    """List the methods, what --grid can set for each, and the commands that run it unasked."""
    from dualform.methods.catalogue import recipes_for
    from dualform.targets.target import Classes, Quantity

    for target in Classes, Quantity:
        say(f"For {target.noun}:")
        for name, recipe in recipes_for(target.task).items():
            text = recipe.words
            text += f" Default in {joined(recipe.default_in)}." if recipe.default_in else ""
            text += f" --grid sets {joined(recipe.tunable)}." if recipe.tunable else ""
            say(textwrap.fill(text, 100, initial_indent=f"  {name:21}", subsequent_indent=" " * 23))
