"""Chooses the graph store."""

from teamlore.db.database import Database
from teamlore.services.graph.stores.base import GraphStore
from teamlore.services.graph.stores.sql import SqlStore
from teamlore.settings import Settings


def open_store(database: Database, settings: Settings) -> GraphStore:
    return SqlStore(database)
