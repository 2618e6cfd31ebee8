"""What catalog makes of a worker's write that is repeated, or that another change has overtaken."""

import grpc
import pytest

from teamlore.rpc.metadata import MESH_SECRET
from teamlore.v1 import catalog_pb2 as pb
from teamlore.v1.asset_pb2 import KIND_ATOM, TIER_STRONG, TIER_WEAK, Asset, Provenance
from teamlore.v1.distilled_pb2 import StoreDistilledRequest
from teamlore.v1.distilled_pb2_grpc import DistilledServiceStub
from teamlore.v1.erasure_pb2 import PurgeAssetRequest
from tests.harness.distilling import say
from tests.harness.governing import do, edit
from tests.harness.people import Company, caller, get


def test_a_late_or_repeated_write_in_a_mesh_undoes_nothing(mesh):
    with Company(mesh) as company, mesh.channel_to(mesh.process_of("catalog")) as channel:
        ana = company.user("ana", "core")
        kept, retracted, purged = say(ana, "thanks!", "ok", "go on")

        def store(turn, text, **more):
            provenance = Provenance(distiller="a model", derived_from=[turn])
            atom = Asset(kind=KIND_ATOM, tier=TIER_STRONG, text=text, source_key=turn, provenance=provenance)
            request = StoreDistilledRequest(principal=caller(ana), assets=[atom], **more)
            reply = DistilledServiceStub(channel).StoreDistilled(
                request, metadata=[(MESH_SECRET, mesh.secret)]
            )
            return reply.results[0]

        results = [store(kept, text) for text in ("First.", "First.", "Second.")]
        assert [each.outcome for each in results] == [pb.OUTCOME_ADDED, pb.OUTCOME_KNOWN, pb.OUTCOME_UPDATED]
        atom = get(ana, results[0].id)
        assert (atom.version, atom.tier) == (2, TIER_WEAK)

        with pytest.raises(grpc.RpcError, match="changed since this was planned"):
            store(kept, "Planned before those.", planned_at=0)
        edit(ana, atom.id, text="Mine.")
        assert (store(kept, "Third.").outcome, get(ana, atom.id).text) == (pb.OUTCOME_LOCKED, "Mine.")

        do(ana, "Retract", retracted)
        ana.erasure.PurgeAsset(PurgeAssetRequest(id=purged))
        assert {store(turn, "Late.").outcome for turn in (retracted, purged)} == {pb.OUTCOME_PURGED}
