"""A ROS 2 navigation stack for a campus delivery robot, with its simulator. docs/python.md has these names."""

from importlib import import_module

__version__ = "0.1.0"
__all__ = ["Delivery", "InputError", "Run", "RunError", "deliver", "load_run"]


def __getattr__(name: str) -> object:
    """They bring NumPy, numba and the simulator, so each is loaded only when it is asked for."""
    if name not in __all__:
        raise AttributeError(f"module 'courier' has no attribute '{name}'")
    return getattr(import_module("courier.api"), name)
