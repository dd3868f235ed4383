"""Check for the `deep` extra. This module can be imported without it."""

from importlib.util import find_spec

from ingest.core.errors import InputError

MISSING_EXTRA_MESSAGE = 'networks need the deep extra: in a checkout, pip install ".[deep]"'


def are_networks_available() -> bool:
    """Return whether JAX and Optax are installed."""
    return all(find_spec(name) is not None for name in ("jax", "optax"))


def require_networks() -> None:
    """Raise `InputError` unless JAX and Optax are installed."""
    if not are_networks_available():
        raise InputError(MISSING_EXTRA_MESSAGE)
