"""Lets the generated, typed stubs run over any transport."""

from collections.abc import Callable
from functools import partial
from typing import Any, cast

import grpc

from teamlore.rpc.methods import METHODS


class _Channel:
    def __init__(self, invoke: Callable[..., Any]) -> None:
        self._invoke = invoke

    def unary_unary(self, path: str, **_serializers: Any) -> Callable[..., Any]:
        return partial(self._invoke, METHODS[path])

    stream_unary = unary_unary


def async_channel(invoke: Callable[..., Any]) -> grpc.aio.Channel:
    """A channel whose calls are `invoke(method, request, **options)`."""
    return cast(grpc.aio.Channel, _Channel(invoke))
