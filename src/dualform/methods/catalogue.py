"""The named methods, by task. A new one is a `Recipe` that is given to `register`."""

import difflib
from collections.abc import Iterable
from typing import Any

from dualform.errors import InputError
from dualform.methods import baselines, invariant_svm, kernel_methods, local_svm
from dualform.methods.recipe import Recipe
from dualform.text import option

RECIPES: dict[tuple[str, str], Recipe] = {}


def register(*recipes: Recipe) -> None:
    RECIPES.update({(recipe.name, recipe.task): recipe for recipe in recipes})


register(*kernel_methods.RECIPES, local_svm.RECIPE, invariant_svm.RECIPE, *baselines.RECIPES)


def recipes_for(task: str) -> dict[str, Recipe]:
    return {name: recipe for (name, own), recipe in RECIPES.items() if own == task}


def recipe_of(name: str, task: str) -> Recipe:
    if (name, task) not in RECIPES:
        raise InputError(
            f"{name} cannot {task}. The methods that can: {', '.join(recipes_for(task))}. If the "
            f"task is another, give {option('task')}."
        )
    return RECIPES[name, task]


def method_names(names: str | Iterable[str]) -> list[str]:
    """Known names, from a list or from one text with commas."""
    names = names.replace(",", " ").split() if isinstance(names, str) else names
    return list(dict.fromkeys(map(known_name, names)))


def known_name(name: Any) -> str:
    spelling, names = str(name).strip().lower().replace("_", "-"), dict(RECIPES.keys())
    if spelling not in names:
        close = difflib.get_close_matches(spelling, names, 1)
        hint = f" Did you mean {close[0]}?" if close else ""
        raise InputError(f"There is no method {name!r}.{hint} The methods: {', '.join(names)}.")
    return spelling
