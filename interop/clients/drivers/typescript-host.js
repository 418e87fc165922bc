// The smallest host that the examples of both TypeScript SDKs describe.
import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import http from 'node:http';
import { call, report, url } from './report.js';

const listener = http.createServer((_, response) => response.end('You can close this page.'));
await once(listener.listen(0, '127.0.0.1'), 'listening');
const redirectUrl = `http://127.0.0.1:${listener.address().port}/callback`;
const state = randomUUID();
const saved = {};
let callback; // the browser's return, once a login has begun

const authProvider = {
  redirectUrl,
  clientMetadata: {
    client_name: 'TypeScript SDK',
    redirect_uris: [redirectUrl],
    grant_types: ['authorization_code', 'refresh_token'],
    response_types: ['code'],
    token_endpoint_auth_method: 'none',
  },
  state: () => state,
  clientInformation: () => saved.client,
  saveClientInformation: (client) => { saved.client = client; },
  tokens: () => saved.tokens,
  saveTokens: (tokens) => { saved.tokens = tokens; },
  codeVerifier: () => saved.verifier,
  saveCodeVerifier: (verifier) => { saved.verifier = verifier; },
  discoveryState: () => saved.discovery,
  saveDiscoveryState: (discovery) => { saved.discovery = discovery; },
  redirectToAuthorization(address) {
    callback = once(listener, 'request');
    spawn('xdg-open', [String(address)], { stdio: 'ignore' });
  },
};

// host connects and calls, and does both again after one login.
export function host({ newClient, Transport, finishAuth }) {
  const newTransport = () => new Transport(new URL(url), { authProvider });
  async function connectAndCall(transport) {
    const client = newClient({ name: 'typescript-sdk', version: '1' });
    await client.connect(transport);
    await client.listTools();
    return client.callTool(call);
  }
  return report(async () => {
    const transport = newTransport();
    try {
      return await connectAndCall(transport);
    } catch (error) {
      if (!callback) throw error;
    }
    const [request] = await callback;
    const query = new URL(request.url, redirectUrl).searchParams;
    if (query.get('state') !== state) throw new Error('(driver) the state differs');
    await finishAuth(transport, query);
    return connectAndCall(newTransport());
  });
}
