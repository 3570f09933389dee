def complexity() -> None:
    raise NotImplementedError
