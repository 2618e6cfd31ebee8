"""Stubs with the methods of the generated ones, which would load gRPC only to speak HTTP."""

from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any

from teamlore.rpc.methods import METHODS


def stub(service: str, invoke: Callable[..., Any]) -> Any:
    """Its calls are `invoke(method, request)`."""
    its = (method for path, method in METHODS.items() if path.startswith(f"/teamlore.v1.{service}/"))
    return SimpleNamespace(**{method.name: partial(invoke, method) for method in its})
