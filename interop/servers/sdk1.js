// @modelcontextprotocol/sdk 1.x, with sessions, on each of its two HTTP transports.
import { randomUUID } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import { InMemoryEventStore } from '@modelcontextprotocol/sdk/examples/shared/inMemoryEventStore.js';
import { InMemoryTaskMessageQueue, InMemoryTaskStore } from '@modelcontextprotocol/sdk/experimental/tasks/stores/in-memory.js';
import { InvalidTokenError } from '@modelcontextprotocol/sdk/server/auth/errors.js';
import { requireBearerAuth } from '@modelcontextprotocol/sdk/server/auth/middleware/bearerAuth.js';
import { getOAuthProtectedResourceMetadataUrl, mcpAuthMetadataRouter } from '@modelcontextprotocol/sdk/server/auth/router.js';
import { createMcpExpressApp } from '@modelcontextprotocol/sdk/server/express.js';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { SSEServerTransport } from '@modelcontextprotocol/sdk/server/sse.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { UrlElicitationRequiredError } from '@modelcontextprotocol/sdk/types.js';
import { addTools, form, page, shared, text, verifier } from './notes.js';
import { scopes } from './provider.js';

// addTask registers a tool that requires a task. The work gives the task's last status and its result.
function addTask(server, name, work) {
  server.experimental.tasks.registerToolTask(name, { execution: { taskSupport: 'required' } }, {
    async createTask({ taskStore }) {
      const task = await taskStore.createTask({ ttl: 600_000, pollInterval: 50 });
      work(task.taskId, taskStore).then(([status, result]) => taskStore.storeTaskResult(task.taskId, status, result)).catch(console.error);
      return { task };
    },
    getTask: ({ taskId, taskStore }) => taskStore.getTask(taskId),
    getTaskResult: ({ taskId, taskStore }) => taskStore.getTaskResult(taskId),
  });
}

function addTasks(server) {
  addTask(server, 'export', () => setTimeout(200, ['completed', text('exported')]));
  addTask(server, 'export_badly', () => setTimeout(50, ['failed', { ...text('disk full'), isError: true }]));
  addTask(server, 'export_forever', () => new Promise(() => {}));
  addTask(server, 'export_asking', async (taskId, taskStore) => {
    await taskStore.updateTaskStatus(taskId, 'input_required');
    return ['completed', shared(await server.server.elicitInput(form, { relatedTask: { taskId } }))];
  });
}

function addPages(server) {
  const visit = { ...page, mode: 'url', elicitationId: 'visit-1' };
  server.registerTool('link', {}, async ({ requestId }) => shared(await server.server.elicitInput(visit, { relatedRequestId: requestId })));
  let refusals = 1;
  server.registerTool('link_first', {}, () => {
    if (refusals-- > 0) throw new UrlElicitationRequiredError([visit]);
    return text('linked');
  });
}

function connect(transport) {
  const server = addTools(new McpServer({ name: 'sdk1', version: '1.0.0' }, {
    capabilities: { tasks: { cancel: {}, requests: { tools: { call: {} } } } },
    taskStore: new InMemoryTaskStore(),
    taskMessageQueue: new InMemoryTaskMessageQueue(),
  }));
  addTasks(server);
  addPages(server);
  // Without relatedRequestId, the SDK puts the question on the session's GET stream.
  server.registerTool('share_on_get', {}, async () => shared(await server.server.elicitInput(form)));
  server.registerTool('share', {}, async ({ requestId }) => shared(await server.server.elicitInput(form, { relatedRequestId: requestId })));
  server.registerTool('hang_up', {}, async ({ closeSSEStream }) => {
    await setTimeout(5); // the event store orders by the millisecond
    closeSSEStream();
    return text('resumed');
  });
  return server.connect(transport);
}

function site(endpoint, oauthMetadata, { plainErrors }) {
  const Refusal = plainErrors ? Error : InvalidTokenError;
  const app = createMcpExpressApp();
  app.use(mcpAuthMetadataRouter({ oauthMetadata, resourceServerUrl: endpoint, scopesSupported: scopes }));
  const options = {
    verifier: verifier(oauthMetadata, endpoint, (reason) => new Refusal(reason)),
    resourceMetadataUrl: getOAuthProtectedResourceMetadataUrl(endpoint),
  };
  const guard = (req, res, next) => {
    const requiredScopes = [req.body?.params?.name === 'write_note' ? 'notes:write' : 'notes:read'];
    return requireBearerAuth({ ...options, requiredScopes })(req, res, next);
  };
  return { app, guard, sessions: new Map() };
}

export function streamable(endpoint, oauthMetadata, options) {
  const { app, guard, sessions } = site(endpoint, oauthMetadata, options);
  const open = async () => {
    const transport = new StreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      eventStore: new InMemoryEventStore(),
      retryInterval: 50,
      onsessioninitialized: (id) => sessions.set(id, transport),
      onsessionclosed: (id) => sessions.delete(id),
    });
    await connect(transport);
    return transport;
  };
  return app.all(endpoint.pathname, guard, async (req, res) => {
    const id = req.get('mcp-session-id');
    const transport = id ? sessions.get(id) : await open();
    await (transport ? transport.handleRequest(req, res, req.body) : res.sendStatus(options.unknownSession ?? 404));
  });
}

export function sse(endpoint, oauthMetadata, options) {
  const { app, guard, sessions } = site(endpoint, oauthMetadata, options);
  app.get(endpoint.pathname, guard, async (_, res) => {
    const transport = new SSEServerTransport('/messages', res);
    sessions.set(transport.sessionId, transport);
    res.on('close', () => sessions.delete(transport.sessionId));
    await connect(transport);
  });
  return app.post('/messages', guard, async (req, res) => {
    const transport = sessions.get(req.query.sessionId);
    await (transport ? transport.handlePostMessage(req, res, req.body) : res.sendStatus(404));
  });
}
