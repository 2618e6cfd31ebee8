"""Keeps a branch's libraries in step with its manifests."""

from sqlalchemy import Connection, delete, insert

from teamlore.code_files import note_problem
from teamlore.db.tables.libraries import code_libraries
from teamlore.services.graph.following import Switch, Writing, changed_paths
from teamlore.services.graph.libraries.manifests import library_rows, reader_of
from teamlore.v1.graph_pb2 import CodeSync
from teamlore.worker import Worker


async def follow_manifests(worker: Worker, switch: Switch, report: CodeSync) -> Writing:
    branch = {"graph_number": switch.after.graph_number, "branch": switch.target.branch}
    is_same_branch = switch.before_branch == switch.target.branch
    if is_same_branch and not any(map(reader_of, changed_paths(switch.before, switch.after))):
        return lambda connection: None
    texts = await switch.after.sources([path for path in switch.after.listing if reader_of(path)])
    rows, problems = await worker.run(library_rows, texts) if texts else ([], {})
    for path, cause in problems.items():
        note_problem(report, path, f"not all of its libraries were read: {cause}")

    def write(connection: Connection) -> None:
        connection.execute(delete(code_libraries).filter_by(**branch))
        if rows:
            connection.execute(insert(code_libraries).values(branch), rows)

    return write
