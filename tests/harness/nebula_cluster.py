"""What a NebulaGraph 3.8 cluster does with each statement, as its manual and source describe it."""

import random
import zlib
from collections import defaultdict
from typing import NamedTuple

from nebula3.common.ttypes import ErrorCode

# Heartbeats until a change is known. An index comes last, which is the worst order.
GRAPHD_KNOWS, STORAGED_KNOWS, INDEX_KNOWN = 1, 2, 3


class Refused(Exception):
    def __init__(self, message, code=ErrorCode.E_EXECUTION_ERROR):
        super().__init__(message)
        self.code = code


class Schema(NamedTuple):
    made: int  # at which heartbeat
    columns: dict


class Space:
    def __init__(self, made, partitions, replicas, vid_bytes):
        self.made, self.partitions, self.replicas, self.vid_bytes = made, partitions, replicas, vid_bytes
        self.schemas = {}  # by "Tag" or "Edge", and name
        self.indexes = {}  # when each was made, by tag and column
        self.is_dropped = False
        self.clear()

    def clear(self):
        self.vertices = {}  # tag and properties, by VID
        self.indexed = set()
        # An edge is two records: at its source for walking forwards, and at its target for backwards.
        self.records = {False: defaultdict(dict), True: defaultdict(dict)}

    def lose_partitions(self, numbers):
        for table in (self.vertices, *self.records.values()):
            for vid in [each for each in table if zlib.crc32(each) % self.partitions in numbers]:
                del table[vid]

    @property
    def edge_records(self):
        return [key for table in self.records.values() for each in table.values() for key in each]


class Cluster:
    """Each statement's method takes the session and the parsed parts. A read returns columns and rows."""

    def __init__(self, storage):
        self.beat = 0
        self.storage = set(storage)  # the hosts that run
        self.registered = {}  # when, by host
        self.spaces = {}
        self.is_partial = False  # a write stops half way
        self._random = random.Random(0)

    def wipe(self):
        for space in self.spaces.values():
            space.is_dropped = True
        self.spaces, self.registered = {}, {}

    def add_hosts(self, session, name, port):
        _require_root(session)
        if (name.decode(), port) in self.registered:
            raise Refused("Existed!")
        self.registered[name.decode(), port] = self.beat

    def show_hosts(self, session):
        rows = [
            [host[0].encode(), host[1], b"ONLINE" if host in self._online() else b"OFFLINE", 0]
            for host in self.registered
        ]
        return ["Host", "Port", "Status", "Leader count"], rows

    def create_space(self, session, name, partitions, replicas, vid_bytes):
        _require_root(session)
        if name not in self.spaces and len(self._online()) < replicas:
            raise Refused("Host not enough!")
        self.spaces.setdefault(name, Space(self.beat, partitions, replicas, vid_bytes))

    def use(self, session, name):
        if name not in self.spaces or self.beat < self.spaces[name].made + GRAPHD_KNOWS:
            raise Refused(f"SpaceNotFound: SpaceName `{name}`")
        session.space = self.spaces[name]

    def create_tag(self, session, name, columns):
        _space_of(session).schemas.setdefault(("Tag", name), Schema(self.beat, dict(columns)))

    def create_edge(self, session, name, columns):
        _space_of(session).schemas.setdefault(("Edge", name), Schema(self.beat, dict(columns)))

    def create_tag_index(self, session, _name, tag, column, _length):
        space = _space_of(session)
        if ("Tag", tag) not in space.schemas or column not in space.schemas["Tag", tag].columns:
            raise Refused("Key not existed!")
        space.indexes.setdefault((tag, column), self.beat)

    def insert_vertex(self, session, tag, names, rows):
        space = _space_of(session)
        schema = self._schema(space, "Tag", tag)
        is_indexed = any(self._has_index(space, tag, name) for name in names)
        for vid, values in self._one_by_one(rows):
            space.vertices[_checked(space, vid)] = tag, _properties(schema, names, values)
            if is_indexed:
                space.indexed.add(vid)

    def insert_edge(self, session, name, names, rows):
        """Its ends need not exist."""
        space = _space_of(session)
        schema = self._schema(space, "Edge", name)
        records = [(backwards, *row) for backwards in (False, True) for row in rows]
        for backwards, source, target, rank, values in self._one_by_one(records):
            key = _checked(space, source), _checked(space, target), name, rank
            space.records[backwards][key[backwards]][key] = _properties(schema, names, values)

    def fetch_prop(self, session, tag, vids, alias):
        space = _space_of(session)
        self._schema(space, "Tag", tag)
        found = [[vid] for vid in vids if space.vertices.get(_checked(space, vid), [None])[0] == tag]
        return [alias], self._shuffled(found)

    def go(self, session, starts, types, backwards, columns, limit):
        space = _space_of(session)
        for name in types:
            self._schema(space, "Edge", name)
        found = [
            {"src": source, "dst": target, "type": name.encode(), "rank": rank}
            | {f".{column}": value for column, value in properties.items()}
            for vid in starts
            for (source, target, name, rank), properties in space.records[backwards]
            .get(_checked(space, vid), {})
            .items()
            if name in types
        ]
        rows = [[edge.get(column) for column, _ in columns] for edge in self._shuffled(found)[:limit]]
        return [alias for _, alias in columns], rows

    def lookup(self, session, tag, named_tag, column, value, alias, limit):
        space = _space_of(session)
        self._schema(space, "Tag", named_tag)
        if not self._has_index(space, tag, column):
            raise Refused("Storage Error: Index not found.")
        found = [
            [vid]
            for vid, (its_tag, properties) in space.vertices.items()
            if vid in space.indexed and its_tag == tag and properties[column] == value
        ]
        return [alias], self._shuffled(found)[:limit]

    def delete_vertex(self, session, vids):
        """First their edges, and then the vertices."""
        space = _space_of(session)
        tables = space.records.values()
        edges = [key for vid in vids for table in tables for key in table.get(_checked(space, vid), ())]
        for key in self._one_by_one(edges):
            for backwards, table in space.records.items():
                table[key[backwards]].pop(key, None)
        for vid in vids:
            space.vertices.pop(vid, None)
            space.indexed.discard(vid)

    def _online(self):
        return {host for host, made in self.registered.items() if host in self.storage and self.beat > made}

    def _has_index(self, space, tag, column):
        return (tag, column) in space.indexes and self.beat >= space.indexes[tag, column] + INDEX_KNOWN

    def _schema(self, space, kind, name):
        schema = space.schemas.get((kind, name))
        if not schema or self.beat < schema.made + GRAPHD_KNOWS:
            raise Refused(f"SemanticError: No schema found for `{name}'", ErrorCode.E_SEMANTIC_ERROR)
        if self.beat < schema.made + STORAGED_KNOWS:
            raise Refused(f"Storage Error: {kind} not found.")
        return schema

    def _shuffled(self, rows):
        return self._random.sample(rows, len(rows))

    def _one_by_one(self, items):
        if not self.is_partial:
            yield from items
            return
        yield from self._shuffled(items)[: len(items) // 2]
        raise Refused("Storage Error: RPC failure, probably timeout.")


def _require_root(session):
    if session.user != "root":
        raise Refused("PermissionError: No permission to write space.", ErrorCode.E_BAD_PERMISSION)


def _space_of(session):
    if not session.space:
        raise Refused("SemanticError: Space was not chosen.", ErrorCode.E_SEMANTIC_ERROR)
    if session.space.is_dropped:
        raise Refused("Storage Error: Space not found.")
    return session.space


def _checked(space, vid):
    if len(vid) > space.vid_bytes:
        raise Refused("Storage Error: The VID must be a string fitting space vertex id length limit.")
    return vid


def _properties(schema, names, values):
    if list(map(type, values)) != [schema.columns.get(name) for name in names]:
        raise Refused("Storage Error: The data type does not meet the requirements.")
    return dict(zip(names, values, strict=True))
