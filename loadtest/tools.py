"""Times a tool through each door, and short-term memory at two sizes. Run `python -m loadtest.tools`."""

import asyncio
import inspect
import itertools
import statistics
import sys
import time
from collections.abc import Callable

import click
import grpc
import httpx
import httpx2
import mcp
from mcp.client.streamable_http import streamable_http_client

from loadtest import corpus
from teamlore.client import Client
from teamlore.server.scratch import ScratchServer, scratch_server
from teamlore.v1.auth_pb2 import CreateTaskRequest, Task
from teamlore.v1.tool_pb2 import CallToolRequest
from teamlore.v1.tool_pb2_grpc import ToolServiceStub

TOOL = "memory_search"
USUAL_STEPS, USUAL_OUTPUT, LARGE_OUTPUT = 200, 3_000, 500_000


@click.command()
@click.option("--items", default=2000, show_default=True, help="Memories in the store.")
@click.option("--calls", default=200, show_default=True, help="Through each door.")
def main(items: int, calls: int) -> None:
    with scratch_server() as server, Client(server.url, server.key) as client:
        for fact in itertools.islice(corpus.texts(seed=1, shortest=10, longest=50), items):
            client.remember(fact)
        client.wait_until_searchable()
        asyncio.run(_time_doors(server, client, calls))
        usual, large = (asyncio.run(_time_short_term(client, times)) for times in (1, 10))
    print("\n| short-term memory | p50, ms | at ten times the size |\n|---|---|---|")
    for name in usual:
        print(f"| {name} | {usual[name]:.1f} | {large[name]:.1f} |")


async def _median(call: Callable[[], object], count: int) -> float:
    times = []
    for _ in range(count):
        start = time.perf_counter()
        if inspect.isawaitable(reply := call()):
            assert not (await reply).is_error
        times.append((time.perf_counter() - start) * 1000)
    return statistics.median(times)


async def _time_doors(server: ScratchServer, client: Client, calls: int) -> None:
    queries = ({"query": text} for text in corpus.texts(seed=2, shortest=6, longest=14))
    headers = {"authorization": f"Bearer {server.key}"}
    stub = ToolServiceStub(grpc.insecure_channel(f"127.0.0.1:{server.port + 1}"))
    plain = httpx.Client(base_url=server.url, headers=headers)
    command = mcp.StdioServerParameters(
        command=sys.executable,
        args=["-m", "teamlore", "mcp"],
        env={"TEAMLORE_URL": server.url, "TEAMLORE_KEY": server.key},
    )
    async with (
        httpx2.AsyncClient(headers=headers) as http,
        mcp.Client(streamable_http_client(f"{server.url}/mcp", http_client=http)) as over_http,
        mcp.Client(command) as over_stdio,
    ):
        doors: dict[str, Callable[[], object]] = {
            "No tool: the Python client's search": lambda: client.search(next(queries)["query"], limit=8),
            "gRPC": lambda: stub.CallTool(
                CallToolRequest(name=TOOL, arguments=next(queries)), metadata=tuple(headers.items())
            ),
            "`/v3/tools/call`": lambda: plain.post(
                "/v3/tools/call", json={"tool_name": TOOL, "params": next(queries)}
            ).raise_for_status(),
            "MCP over HTTP": lambda: over_http.call_tool(TOOL, next(queries)),
            "MCP over stdio": lambda: over_stdio.call_tool(TOOL, next(queries)),
        }
        print(f"| `{TOOL}` through | p50, ms |\n|---|---|")
        for name, call in doors.items():
            print(f"| {name} | {await _median(call, calls):.1f} |", flush=True)


async def _time_short_term(client: Client, times: int) -> dict[str, float]:
    lines, numbers = corpus.texts(seed=3, shortest=6, longest=14), itertools.count()
    text = "\n".join(itertools.islice(lines, LARGE_OUTPUT * times // 40))
    memory = client.short_term(client.auth.CreateTask(CreateTaskRequest(task=Task(goal="Time it"))).id)

    def offload(size: int) -> None:
        number = next(numbers)
        memory.offload("bash", f"make step-{number}", text[number : number + size], failed=number % 7 == 0)

    return {
        "Offload a step of 3 KB": await _median(lambda: offload(USUAL_OUTPUT), USUAL_STEPS * times),
        "The canvas": await _median(memory.canvas, 9),
        "Resume": await _median(memory.resume, 9),
        "Read one step": await _median(lambda: memory.read("N5"), 9),
        "Search all steps": await _median(lambda: memory.read(search="no such words"), 9),
        "Offload 0.5 MB": await _median(lambda: offload(LARGE_OUTPUT * times), 3),
    }


if __name__ == "__main__":
    main()
