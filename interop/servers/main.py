"""Starts a server on loopback for each line of JSON on stdin, and prints its origin. It runs until stdin closes."""

import asyncio
import json
import os
import socket
import sys

import fastmcp
import jwt
import uvicorn
from fastmcp.server.auth import RemoteAuthProvider
from fastmcp.server.auth.providers.jwt import JWTVerifier
from mcp.server import FastMCP as SDKServer
from mcp.server.auth.provider import AccessToken
from mcp.server.auth.settings import AuthSettings
from mcp.server.transport_security import TransportSecuritySettings
from mcp.types import ToolAnnotations
from pydantic import AnyHttpUrl, ConfigDict, TypeAdapter

SCOPES = ["notes:read"]
READ_ONLY = ToolAnnotations(readOnlyHint=True)
EXACT_URL = TypeAdapter(AnyHttpUrl, config=ConfigDict(url_preserve_empty_path=True))


def list_notes() -> str:
    return "first note"


def listed_issuer(options):
    """Pydantic adds a slash to a plain string that has no path."""
    if options.get("plainIssuer"):
        return options["issuer"]
    return EXACT_URL.validate_python(options["issuer"])


def fastmcp_app(origin, options):
    verifier = JWTVerifier(
        jwks_uri=options["issuer"] + options.get("keysPath", "/jwks"),
        issuer=options.get("tokenIssuer", options["issuer"]),
        audience=options.get("audience", origin + "/mcp"),
        required_scopes=SCOPES,
    )
    server = fastmcp.FastMCP("fastmcp", auth=RemoteAuthProvider(verifier, [listed_issuer(options)], origin))
    server.tool(list_notes, annotations=READ_ONLY)
    return server.http_app()


class Verifier:
    """The Python SDK leaves the check of a token to its user."""

    def __init__(self, issuer, audience):
        self.keys = jwt.PyJWKClient(issuer + "/jwks")
        self.issuer = issuer
        self.audience = audience

    async def verify_token(self, token):
        try:
            key = await asyncio.to_thread(self.keys.get_signing_key_from_jwt, token)
            claims = jwt.decode(token, key, ["RS256"], issuer=self.issuer, audience=self.audience)
        except jwt.PyJWTError:
            return None
        scopes = claims.get("scope", "").split()
        return AccessToken(token=token, client_id=claims["client_id"], scopes=scopes, expires_at=claims["exp"])


def sdk_app(origin, options):
    endpoint = origin + "/mcp"
    allowed_hosts = options.get("allowedHosts")
    server = SDKServer(
        "python-sdk",
        log_level="WARNING",
        token_verifier=Verifier(options["issuer"], endpoint),
        auth=AuthSettings(issuer_url=listed_issuer(options), resource_server_url=endpoint, required_scopes=SCOPES),
        transport_security=TransportSecuritySettings(allowed_hosts=allowed_hosts) if allowed_hosts else None,
    )
    server.add_tool(list_notes, annotations=READ_ONLY)
    return server.streamable_http_app()


KINDS = {"fastmcp": fastmcp_app, "python-sdk": sdk_app}


async def main():
    async with asyncio.TaskGroup() as servers:
        while line := await asyncio.to_thread(sys.stdin.readline):
            order = json.loads(line)
            options = order["options"]
            listener = socket.create_server(("127.0.0.1", 0))
            origin = f"http://127.0.0.1:{listener.getsockname()[1]}"
            app = KINDS[order["kind"]](options.get("public", origin), options)
            server = uvicorn.Server(uvicorn.Config(app, log_level="warning"))
            servers.create_task(server.serve([listener]))
            print(json.dumps(origin), flush=True)
        os._exit(0)  # A graceful exit would wait for every open stream.


asyncio.run(main())
