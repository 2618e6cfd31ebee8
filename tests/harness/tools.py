"""The doors to the tools: the API, `/v3/tools`, and MCP with the official SDK."""

from contextlib import asynccontextmanager

import httpx
import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from teamlore.v1.tool_pb2 import CallToolRequest
from tests.harness.deployments import COMMAND, clean_environment
from tests.harness.wire import bearer


def call(client, name, situation=None, **arguments):
    return client.tools.CallTool(CallToolRequest(name=name, arguments=arguments, situation=situation))


def v3(server, key, route, headers=None, **body):
    """The status, and the envelope."""
    sent = {**bearer(key), "x-tdai-service-id": "default", **(headers or {})}
    response = httpx.post(
        f"{server.url()}/v3/tools/{route}", json=body, headers=sent, trust_env=False, verify=False, timeout=60
    )
    return response.status_code, response.json()


@asynccontextmanager
async def mcp_over_http(server, key, mode="auto", headers=None, **options):
    sent = {**bearer(key), **(headers or {})}
    async with (
        httpx2.AsyncClient(headers=sent, trust_env=False, verify=False, timeout=60, **options) as http,
        Client(streamable_http_client(f"{server.url()}/mcp", http_client=http), mode=mode) as client,
    ):
        yield client


def mcp_over_stdio(folder, mode="auto", **variables):
    program, *arguments = COMMAND
    environment = clean_environment(**variables)
    return Client(
        StdioServerParameters(command=program, args=[*arguments, "mcp"], env=environment, cwd=folder),
        mode=mode,
    )


async def said(client, name, **arguments):
    result = await client.call_tool(name, arguments)
    assert not result.is_error, result
    return result.content[0].text


async def refused(client, name, **arguments):
    result = await client.call_tool(name, arguments)
    assert result.is_error, result
    return result.content[0].text
