import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { host } from './typescript-host.js';

await host({
  newClient: (info) => new Client(info, { versionNegotiation: { mode: 'auto' } }),
  Transport: StreamableHTTPClientTransport,
  finishAuth: (transport, query) => transport.finishAuth(query),
});
