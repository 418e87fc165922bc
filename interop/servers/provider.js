// oidc-provider as the authorization server, with its own login and consent pages.
import { randomBytes, randomUUID } from 'node:crypto';
import { exportJWK, generateKeyPair } from 'jose';
import Provider from 'oidc-provider';
import { createMemoryAdapter } from 'oidc-provider/lib/adapters/memory_adapter.js';

export const scopes = ['notes:read', 'notes:write'];

async function newKey() {
  const { privateKey } = await generateKeyPair('RS256', { extractable: true });
  return exportJWK(privateKey);
}

// Every provider has these, so that two with one issuer are replicas.
const commonKey = await newKey();
const commonStorage = createMemoryAdapter();
const cookieKey = randomUUID();

// approve stands in for the login and consent pages, and grants all that was asked for.
async function approve(oidc, req, res) {
  const { params } = await oidc.interactionDetails(req, res);
  const grant = new oidc.Grant({ accountId: 'alice', clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  grant.addResourceScope(params.resource, params.scope);
  await oidc.interactionFinished(req, res, { login: { accountId: 'alice' }, consent: { grantId: await grant.save() } });
}

export async function provider(issuer, { approves, ownKey, ownStorage, nonces, ttl = {} }) {
  const oidc = new Provider(issuer, {
    adapter: ownStorage ? createMemoryAdapter() : commonStorage,
    jwks: { keys: [ownKey ? await newKey() : commonKey] },
    cookies: { keys: [cookieKey] },
    ttl,
    scopes: ['openid', 'offline_access', ...scopes],
    clients: [{
      client_id: 'machine',
      client_secret: 'a secret: with + and %',
      grant_types: ['client_credentials'],
      response_types: [],
    }],
    features: {
      clientCredentials: { enabled: true },
      dPoP: nonces ? { nonceSecret: randomBytes(32), requireNonce: () => true } : {},
      registration: { enabled: true },
      revocation: { enabled: true },
      resourceIndicators: {
        getResourceServerInfo: (_, audience) => ({ audience, scope: scopes.join(' '), accessTokenFormat: 'jwt' }),
      },
    },
  });
  const serve = oidc.callback();
  return (req, res) => {
    const skipsPage = approves && req.url.startsWith('/interaction/');
    return skipsPage ? approve(oidc, req, res).catch((error) => res.writeHead(400).end(error.message)) : serve(req, res);
  };
}
