def localize() -> None:
    raise NotImplementedError
