"""Checks of what the server's status reports: its services, stores and model."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial

from teamlore.access import is_operator
from teamlore.cli.doctor.checks import Check
from teamlore.client import Client
from teamlore.errors import unavailable
from teamlore.messages import word_for
from teamlore.v1.embedding_pb2 import MODEL_STATE_READY, ModelState
from teamlore.v1.gateway_pb2 import GetStatusRequest, Status

# What a service waits for, besides its own process.
_WAITS_FOR = {"embedding": "the model", "graph": "its graph store", "retrieval": "its index"}
# Each part that a service describes: that service, and what to look at.
_PARTS = {
    "database": ("auth", "Check PostgreSQL and TEAMLORE_DATABASE_URL."),
    "index": ("retrieval", "Check Weaviate, TEAMLORE_WEAVIATE_URL and its key; see docs/weaviate.md."),
    "graph store": ("graph", "Check NebulaGraph, TEAMLORE_NEBULA_URL and its password; see docs/nebula.md."),
    "sign-in": ("auth", "Check the provider and the TEAMLORE_OIDC_ settings; see docs/identity.md."),
    "distilling model": ("ingest", "Check the TEAMLORE_DISTILL_ settings; see docs/models.md."),
    "anthropic upstream": ("gateway", "Check TEAMLORE_ANTHROPIC_URL and its key; see docs/proxy.md."),
    "openai upstream": ("gateway", "Check TEAMLORE_OPENAI_URL and its key; see docs/proxy.md."),
}


class Server:
    def __init__(self, connect: Callable[[], Client]) -> None:
        self._connect = connect
        self.status = Status()

    @cached_property
    def client(self) -> Client:
        return self._connect()

    def gateway_check(self) -> Check:
        advice = "Check TEAMLORE_URL and TEAMLORE_KEY, and that the gateway, auth and the database run."
        return Check("gateway", self._greet, advice)

    def checks(self) -> Iterator[Check]:
        for name in sorted(self.status.services.keys() - {"gateway"}):
            also = f" It also waits for {_WAITS_FOR[name]}." if name in _WAITS_FOR else ""
            advice = (
                f"Read its log, and check TEAMLORE_{name.upper()}_ADDRESS and the mesh's certificates.{also}"
            )
            yield self._check(name, partial(self._service, name), advice)
        if is_operator(self.status.caller):
            for name, (_, advice) in _PARTS.items():
                yield self._check(name, partial(self._part, name), advice)
        advice = "Read embedding's log, and check TEAMLORE_MODEL; see docs/embedding.md."
        yield self._check("model", self._model, advice, "embedding", "retrieval")

    def _check(self, name: str, judge: Callable[[], str], advice: str, *needs: str) -> Check:
        """It asks the server again only if the status that it has is not good."""
        tries = 0

        def run() -> str:
            nonlocal tries
            if (tries := tries + 1) > 1:
                self._refresh()
            return judge()

        return Check(name, run, advice, needs)

    def _refresh(self) -> None:
        self.status = self.client.gateway.GetStatus(GetStatusRequest(parts=True))

    def _greet(self) -> str:
        self._refresh()
        caller = self.status.caller
        return f"Teamlore {self.status.version}; you are {caller.name} in the instance {caller.instance}"

    def _service(self, name: str) -> str:
        if not self.status.services[name]:
            raise unavailable(f"{name} is not ready, or the gateway cannot reach it")
        return "ready"

    def _part(self, name: str) -> str:
        part = next((each for each in self.status.parts if each.name == name), None)
        if part is None:
            raise unavailable(f"{_PARTS[name][0]} does not answer, so its {name} is unknown")
        if part.problem:
            raise unavailable(f"{part.detail}: {part.problem}")
        return part.detail

    def _model(self) -> str:
        if not self.status.HasField("index"):
            raise unavailable(self.status.index_problem)
        model = self.status.index.model
        if model.state != MODEL_STATE_READY:
            raise unavailable(f"{model.name} is {word_for(ModelState, model.state)}. {model.detail}")
        return f"{model.name}, {model.dimensions} dimensions"
