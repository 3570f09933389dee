"""Pickled searches of release 0.2 name their class by this module."""

from dualform.search.searches import GridSearchCV as GridSearchCV
