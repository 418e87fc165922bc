// @modelcontextprotocol/server 2.x, which speaks 2026-07-28 and makes its own scope challenges.
import { toNodeHandler } from '@modelcontextprotocol/node';
import * as mcp from '@modelcontextprotocol/server';
import { z } from 'zod';
import { addTools, form, shared, text, verifier } from './notes.js';
import { scopes } from './provider.js';

function newServer() {
  const server = addTools(new mcp.McpServer({ name: 'server2', version: '1.0.0' }), { scopeChallenge: mcp.requireScopes('notes:write') });
  server.registerTool('share', {}, ({ mcpReq }) => {
    const answer = mcpReq.inputResponses?.form;
    return answer ? shared(answer) : mcp.inputRequired({ inputRequests: { form: mcp.inputRequired.elicit(form) } });
  });
  server.registerTool('route', {
    inputSchema: z.object({
      region: z.string().meta({ 'x-mcp-header': 'Region' }),
      shard: z.int().meta({ 'x-mcp-header': 'Shard' }),
    }),
  }, ({ region, shard }) => text(`routed to ${region} ${shard}`));
  return server;
}

export function server2(endpoint, oauthMetadata) {
  const handler = mcp.createMcpHandler(newServer);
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
