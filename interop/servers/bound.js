// An MCP server that takes only DPoP-bound tokens. No SDK checks proofs, so this does it with jose (RFC 9449 §4.3).
import { createHash } from 'node:crypto';
import { toNodeHandler } from '@modelcontextprotocol/node';
import * as mcp from '@modelcontextprotocol/server';
import { calculateJwkThumbprint, createRemoteJWKSet, EmbeddedJWK, jwtVerify } from 'jose';
import { addTools } from './notes.js';

export function bound(endpoint, metadata) {
  const keys = createRemoteJWKSet(new URL(metadata.jwks_uri));
  const handler = mcp.createMcpHandler(() => addTools(new mcp.McpServer({ name: 'bound', version: '1.0.0' })));
  const metadataUrl = mcp.getOAuthProtectedResourceMetadataUrl(endpoint);
  const usedProofs = new Set();

  const refuse = (error) => {
    const params = [`resource_metadata="${metadataUrl}"`, 'algs="ES256"', ...(error ? [`error="${error}"`] : [])];
    return new Response(null, { status: 401, headers: { 'WWW-Authenticate': `DPoP ${params.join(', ')}` } });
  };

  async function proves(request, token, thumbprint) {
    const { payload, protectedHeader } = await jwtVerify(request.headers.get('DPoP'), EmbeddedJWK, { typ: 'dpop+jwt', maxTokenAge: 300 });
    const isNew = !usedProofs.has(payload.jti);
    usedProofs.add(payload.jti);
    return isNew && payload.htm === request.method && payload.htu === endpoint.href &&
      payload.ath === createHash('sha256').update(token).digest('base64url') &&
      thumbprint === await calculateJwkThumbprint(protectedHeader.jwk);
  }

  async function serve(request) {
    const [scheme, token] = request.headers.get('Authorization')?.split(' ') ?? [];
    if (scheme !== 'DPoP') return refuse();
    const verified = await jwtVerify(token, keys, { issuer: metadata.issuer, audience: endpoint.href }).catch(() => null);
    if (!verified) return refuse('invalid_token');
    const isProved = await proves(request, token, verified.payload.cnf?.jkt).catch(() => false);
    return isProved ? handler.fetch(request) : refuse('invalid_dpop_proof');
  }

  const resource = {
    resource: endpoint.href,
    authorization_servers: [metadata.issuer],
    scopes_supported: ['notes:read'],
    dpop_bound_access_tokens_required: true,
  };
  return toNodeHandler({
    fetch: async (request) => {
      if (request.url === metadataUrl) return Response.json(resource, { headers: { 'Access-Control-Allow-Origin': '*' } });
      if (request.url !== endpoint.href) return new Response('Not found', { status: 404 });
      return mcp.originValidationResponse(request, mcp.localhostAllowedOrigins()) ?? serve(request);
    },
  });
}
