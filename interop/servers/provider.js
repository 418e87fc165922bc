// oidc-provider as the authorization server, with its own login and consent pages.
import { randomUUID } from 'node:crypto';
import { exportJWK, generateKeyPair } from 'jose';
import Provider from 'oidc-provider';

export const scopes = ['notes:read', 'notes:write'];

export async function provider(issuer) {
  const { privateKey } = await generateKeyPair('RS256', { extractable: true });
  return new Provider(issuer, {
    jwks: { keys: [await exportJWK(privateKey)] },
    cookies: { keys: [randomUUID()] },
    scopes: ['openid', 'offline_access', ...scopes],
    clients: [{
      client_id: 'machine',
      client_secret: 'a secret: with + and %',
      grant_types: ['client_credentials'],
      response_types: [],
    }],
    features: {
      clientCredentials: { enabled: true },
      registration: { enabled: true },
      revocation: { enabled: true },
      resourceIndicators: {
        getResourceServerInfo: (_, audience) => ({ audience, scope: scopes.join(' '), accessTokenFormat: 'jwt' }),
      },
    },
  }).callback();
}
