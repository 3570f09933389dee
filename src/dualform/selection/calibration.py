"""Pickles of release 0.1 name this class. `models/upgrades.py` converts what it held."""


class Calibration:
    pass
