// Starts a server on loopback for each line of JSON on stdin, and prints its origin. It runs until stdin closes.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { createInterface } from 'node:readline';
import { bound } from './bound.js';
import { provider } from './provider.js';
import { sse, streamable } from './sdk1.js';
import { server2 } from './server2.js';

console.info = console.error; // oidc-provider's notices would mix with the origins

const mcpServer = (path, site) => async (origin, options) => {
  const discovery = await fetch(`${options.issuer}/.well-known/openid-configuration`);
  return site(new URL(path, origin), await discovery.json(), options);
};

const kinds = {
  provider,
  sdk1: mcpServer('/mcp', streamable),
  sse: mcpServer('/sse', sse),
  server2: mcpServer('/mcp', server2),
  bound: mcpServer('/mcp', bound),
};

for await (const line of createInterface({ input: process.stdin })) {
  const { kind, options } = JSON.parse(line);
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const origin = `http://127.0.0.1:${server.address().port}`;
  server.on('request', await kinds[kind](options.public ?? origin, options));
  console.log(JSON.stringify(origin));
}
process.exit();
