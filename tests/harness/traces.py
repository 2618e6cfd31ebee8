"""Looks for a word where an erasure could leave it: in files, in term dictionaries and in tables."""

import asyncio
import shutil
import sqlite3
import tempfile
from contextlib import closing, suppress

import asyncpg
import tantivy

from teamlore.db.tables import metadata
from teamlore.terms import terms


def files_holding(process, word):
    """Of its data folder and its log, in any letter case."""
    found = set()
    for path in (process.log, *process.data.rglob("*")):
        with suppress(FileNotFoundError, IsADirectoryError):
            if word.lower().encode() in path.read_bytes().lower():
                found.add(path.name)
    return found


def dictionary_holds(process, word):
    """The dictionary is compressed, and keeps the terms of deleted documents."""
    (term,) = terms(word)
    for _ in range(10):
        # A rebuild or a merge can remove files while they are copied. Then all are read again.
        with suppress(shutil.Error, FileNotFoundError, ValueError):
            return _any_dictionary_holds(process, term)
    return _any_dictionary_holds(process, term)


def _any_dictionary_holds(process, term):
    for meta in process.data.glob("index/*/*/*/meta.json"):
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:  # tantivy watches it
            copy = shutil.copytree(meta.parent, f"{scratch}/copy")
            if tantivy.Index.open(copy).searcher().doc_freq("terms", term):
                return True
    return False


def sql(server, statement):
    if url := server.auth.environment.get("TEAMLORE_DATABASE_URL"):
        return asyncio.run(_on_postgres(url, [statement]))[0]
    with closing(sqlite3.connect(server.auth.data / "teamlore.db", isolation_level=None, timeout=30)) as db:
        return db.execute(statement).fetchall()


def tables_holding(server, word):
    statements = [f'SELECT * FROM "{name}"' for name in metadata.tables]
    if url := server.auth.environment.get("TEAMLORE_DATABASE_URL"):
        dumps = asyncio.run(_on_postgres(url, statements))
    else:
        dumps = [sql(server, statement) for statement in statements]
    return {
        name for name, rows in zip(metadata.tables, dumps, strict=True) if word.lower() in repr(rows).lower()
    }


async def _on_postgres(url, statements):
    connection = await asyncpg.connect(url)
    try:
        return [[tuple(row) for row in await connection.fetch(statement)] for statement in statements]
    finally:
        await connection.close()


def replicas(server):
    return [each for name, each in server.processes.items() if name == "all" or name.startswith("retrieval")]


def has_local_index(server):
    return "TEAMLORE_WEAVIATE_URL" not in replicas(server)[0].environment


def orphans_in_weaviate(server):
    """Weaviate holds no words, so what an erasure could leave there is objects of versions that are gone."""
    if not (weaviate := getattr(server, "weaviate", None)):
        return set()
    (tenants,) = weaviate.contents().values()
    held = {
        int(properties["version"])
        for name, objects in tenants.items()
        if name.startswith("ins")  # an instance's, and not the probe
        for properties in objects.values()
        if "version" in properties
    }
    return held - {version for (version,) in sql(server, "SELECT id FROM versions")}


def traces(server, word):
    """Every place that has the word."""
    found = {f"table {name}" for name in tables_holding(server, word)}
    found |= {f"version {version} in Weaviate" for version in orphans_in_weaviate(server)}
    for name, process in server.processes.items():
        found |= {f"file {file} of {name}" for file in files_holding(process, word)}
        while True:
            with suppress(OSError, ValueError):  # the index changed while it was being copied
                found |= {f"dictionary of {name}"} if dictionary_holds(process, word) else set()
                break
    return found
