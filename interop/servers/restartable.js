// A server under development: the SDK's in-memory OAuth provider and sessions, all lost with the process.
// It takes a port and an edition, prints its origin, and runs until stdin closes.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { DemoInMemoryAuthProvider } from '@modelcontextprotocol/sdk/examples/server/demoInMemoryOAuthProvider.js';
import { requireBearerAuth } from '@modelcontextprotocol/sdk/server/auth/middleware/bearerAuth.js';
import { getOAuthProtectedResourceMetadataUrl, mcpAuthRouter } from '@modelcontextprotocol/sdk/server/auth/router.js';
import { completable } from '@modelcontextprotocol/sdk/server/completable.js';
import { createMcpExpressApp } from '@modelcontextprotocol/sdk/server/express.js';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { z } from 'zod';
import { text } from './notes.js';

const [port, edition] = process.argv.slice(2);
const readOnly = { annotations: { readOnlyHint: true } };

function notes() {
  const server = new McpServer({ name: 'restartable', version: edition }, { capabilities: { logging: {} } });
  server.registerTool('greet', { ...readOnly, inputSchema: { owner: z.object({ name: z.string() }) } }, ({ owner }) => text(`${edition} greets ${owner.name}`));
  server.registerTool(`${edition}_only`, readOnly, () => {
    server.registerTool('late', readOnly, () => text('late'));
    server.sendLoggingMessage({ level: 'warning', data: 'a tool was added' });
    return text('added');
  });
  server.registerResource('guide', 'notes://guide', {}, (uri) => ({ contents: [{ uri: uri.href, text: 'Read me first.' }] }));
  const tone = completable(z.string(), (start) => ['formal', 'terse'].filter((word) => word.startsWith(start)));
  server.registerPrompt('review', { argsSchema: { tone } }, (given) => ({ messages: [{ role: 'user', content: { type: 'text', text: `Be ${given.tone}.` } }] }));
  return server;
}

const app = createMcpExpressApp();
const listener = app.listen(Number(port), '127.0.0.1');
await once(listener, 'listening');
const endpoint = new URL(`http://127.0.0.1:${listener.address().port}/mcp`);
const provider = new DemoInMemoryAuthProvider();
app.use(mcpAuthRouter({ provider, issuerUrl: new URL(endpoint.origin), resourceServerUrl: endpoint }));

const sessions = new Map();
async function open() {
  const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: randomUUID, onsessioninitialized: (id) => sessions.set(id, transport) });
  await notes().connect(transport);
  return transport;
}

const guard = requireBearerAuth({ verifier: provider, resourceMetadataUrl: getOAuthProtectedResourceMetadataUrl(endpoint) });
app.all(endpoint.pathname, guard, async (req, res) => {
  const id = req.get('mcp-session-id');
  const transport = id ? sessions.get(id) : await open();
  await (transport ? transport.handleRequest(req, res, req.body) : res.sendStatus(400));
});

console.log(endpoint.origin);
process.stdin.resume().on('end', () => process.exit());
