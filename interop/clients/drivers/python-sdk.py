"""The smallest host that the Python SDK's example describes. The arguments are a URL and a tool call."""

import asyncio
import json
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

import httpx
from mcp import ClientSession
from mcp.client.auth import OAuthClientProvider
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.auth import OAuthClientMetadata


class Storage:
    tokens = client = None

    async def get_tokens(self):
        return self.tokens

    async def set_tokens(self, tokens):
        self.tokens = tokens

    async def get_client_info(self):
        return self.client

    async def set_client_info(self, client):
        self.client = client


class Callback(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.query = dict(parse_qsl(urlsplit(self.path).query))
        self.send_response(200)
        self.end_headers()


listener = HTTPServer(("127.0.0.1", 0), Callback)


async def open_browser(address):
    subprocess.run(["xdg-open", address], check=True)


async def await_callback():
    await asyncio.to_thread(listener.handle_request)
    if "error" in listener.query:
        raise RuntimeError("(driver) " + listener.query["error"])
    return listener.query.get("code"), listener.query.get("state")


async def connect_and_call(url, call):
    redirect = f"http://127.0.0.1:{listener.server_port}/callback"
    metadata = OAuthClientMetadata(client_name="Python SDK", redirect_uris=[redirect])
    auth = OAuthClientProvider(url, metadata, Storage(), open_browser, await_callback)
    async with (
        httpx.AsyncClient(auth=auth, follow_redirects=True) as http,
        streamable_http_client(url, http_client=http) as (read, write, _),
        ClientSession(read, write) as session,
    ):
        await session.initialize()
        await session.list_tools()
        return await session.call_tool(call["name"], call["arguments"])


try:
    result = asyncio.run(connect_and_call(sys.argv[1], json.loads(sys.argv[2])))
    if result.isError:
        raise RuntimeError(result.content[0].text)
    print("OK")
except Exception as error:
    while isinstance(error, ExceptionGroup):
        error = error.exceptions[0]
    print("FAIL", type(error).__name__, *str(error).split())
