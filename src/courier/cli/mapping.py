def map_bag() -> None:
    raise NotImplementedError


def bench() -> None:
    raise NotImplementedError
