"""The name under which pickles of releases up to 0.2 hold what is now a `TableEncoder`."""

from typing import Any


class Preparation:
    """Becomes a `TableEncoder` as it is unpickled."""

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        from dualform.columns.released import from_preparation

        named = {name.strip("_"): value for name, value in attributes.items()}
        encoder = from_preparation(named, named)
        self.__class__, self.__dict__ = type(encoder), vars(encoder)  # type: ignore[assignment]
