// Starts every Node server on loopback, prints their URLs as one line of JSON, and runs until stdin closes.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { provider } from './provider.js';
import { sse, streamable } from './sdk1.js';
import { server2 } from './server2.js';

console.info = console.error; // oidc-provider's notices would mix with the URLs

async function serve(path, site, metadata) {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const origin = `http://127.0.0.1:${server.address().port}`;
  server.on('request', await site(path ? new URL(path, origin) : origin, metadata));
  return origin + path;
}

const issuer = await serve('', provider);
const metadata = await (await fetch(`${issuer}/.well-known/openid-configuration`)).json();
console.log(JSON.stringify({
  issuer,
  keys: metadata.jwks_uri,
  sdk1: await serve('/mcp', streamable, metadata),
  sse: await serve('/sse', sse, metadata),
  server2: await serve('/mcp', server2, metadata),
}));
process.stdin.on('end', () => process.exit()).resume();
