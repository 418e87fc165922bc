// What the Node servers share: two tools, a form, and the check of a token.
import { createRemoteJWKSet, jwtVerify } from 'jose';
import { z } from 'zod';

export const text = (text) => ({ content: [{ type: 'text', text }] });
const needs = (scope) => ({ securitySchemes: [{ type: 'oauth2', scopes: [scope] }] });

export const form = {
  message: 'Share with whom?',
  requestedSchema: { type: 'object', properties: { reader: { type: 'string' }, role: { type: 'string', default: 'viewer' } } },
};
export const page = { message: 'Link your account.', url: 'https://accounts.example/link?step=1' };
export const shared = ({ action, content }) => text(content ? `shared with ${content.reader} as ${content.role}` : action);

// addTools takes an McpServer of either major version. More is for write_note.
export function addTools(server, more) {
  server.registerTool('list_notes', {
    annotations: { readOnlyHint: true },
    _meta: needs('notes:read'),
  }, () => text('first note'));
  server.registerTool('write_note', {
    inputSchema: z.object({ text: z.string() }),
    annotations: { readOnlyHint: false },
    _meta: needs('notes:write'),
    ...more,
  }, (note) => text(`wrote ${note.text}`));
  return server;
}

export function verifier(metadata, endpoint, refusal) {
  const keys = createRemoteJWKSet(new URL(metadata.jwks_uri));
  return {
    async verifyAccessToken(token) {
      const { payload } = await jwtVerify(token, keys, { issuer: metadata.issuer, audience: endpoint.href })
        .catch((error) => { throw refusal(error.code); });
      return { token, clientId: payload.client_id, scopes: payload.scope?.split(' ') ?? [], expiresAt: payload.exp };
    },
  };
}
