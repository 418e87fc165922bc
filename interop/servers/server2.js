// @modelcontextprotocol/server 2.x, which speaks 2026-07-28 and makes its own scope challenges.
import { toNodeHandler } from '@modelcontextprotocol/node';
import * as mcp from '@modelcontextprotocol/server';
import { addTools, verifier } from './notes.js';
import { scopes } from './provider.js';

export function server2(endpoint, oauthMetadata) {
  const handler = mcp.createMcpHandler(() =>
    addTools(new mcp.McpServer({ name: 'server2', version: '1.0.0' }), { scopeChallenge: mcp.requireScopes('notes:write') }));
  const gate = mcp.requireBearerAuth({
    verifier: verifier(oauthMetadata, endpoint, (reason) => new mcp.OAuthError(mcp.OAuthErrorCode.InvalidToken, reason)),
    requiredScopes: ['notes:read'],
    resourceMetadataUrl: mcp.getOAuthProtectedResourceMetadataUrl(endpoint),
  });
  const serve = async (request) => {
    if (new URL(request.url).pathname !== endpoint.pathname) {
      return new Response('Not found', { status: 404 });
    }
    const authInfo = await gate(request);
    return authInfo instanceof Response ? authInfo : handler.fetch(request, { authInfo });
  };
  return toNodeHandler({
    fetch: async (request) =>
      mcp.oauthMetadataResponse(request, { oauthMetadata, resourceServerUrl: endpoint, scopesSupported: scopes }) ??
      mcp.originValidationResponse(request, mcp.localhostAllowedOrigins()) ??
      serve(request),
  });
}
