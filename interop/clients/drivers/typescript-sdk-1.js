import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { host } from './typescript-host.js';

await host({
  newClient: (info) => new Client(info),
  Transport: StreamableHTTPClientTransport,
  finishAuth(transport, query) {
    if (query.has('error')) throw new Error(`(driver) ${query.get('error')}`);
    return transport.finishAuth(query.get('code'));
  },
});
