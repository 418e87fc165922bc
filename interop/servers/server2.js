// @modelcontextprotocol/server 2.x, which speaks 2026-07-28 and makes its own scope challenges.
import { setTimeout } from 'node:timers/promises';
import { toNodeHandler } from '@modelcontextprotocol/node';
import * as mcp from '@modelcontextprotocol/server';
import { InMemoryTaskStore, TasksExtension } from '@modelcontextprotocol/server/ext/tasks';
import { z } from 'zod';
import { addTools, form, page, shared, text, verifier } from './notes.js';
import { scopes } from './provider.js';

const store = new InMemoryTaskStore();

function addTasks(server, tasks) {
  const add = (name, work) => server.registerTool(name, {}, async (context) => {
    const task = await tasks.create(context, { pollIntervalMs: 50 });
    work(store.handle(task.taskId)).catch(console.error);
    return task;
  });
  add('export', async (task) => task.complete(await setTimeout(200, text('exported'))));
  add('export_badly', (task) => task.fail({ code: -32000, message: 'disk full' }));
  add('export_forever', (task) => task.status('packing'));
  add('export_asking', async (task) => {
    const answers = await task.requireInput({ form: mcp.inputRequired.elicit(form) });
    await task.complete(shared(answers.form));
  });
}

function newServer() {
  const tasks = new TasksExtension(store);
  const server = new mcp.McpServer({ name: 'server2', version: '1.0.0' }, { extensions: [tasks] });
  addTools(server, { scopeChallenge: mcp.requireScopes('notes:write') });
  addTasks(server, tasks);
  server.registerTool('link', {}, ({ mcpReq }) => {
    const answer = mcpReq.inputResponses?.page;
    return answer ? shared(answer) : mcp.inputRequired({ inputRequests: { page: mcp.inputRequired.elicitUrl(page) } });
  });
  server.registerTool('share', {}, ({ mcpReq }) => {
    const answer = mcpReq.inputResponses?.form;
    return answer ? shared(answer) : mcp.inputRequired({ inputRequests: { form: mcp.inputRequired.elicit(form) } });
  });
  server.registerTool('route', {
    inputSchema: z.object({
      region: z.string().meta({ 'x-mcp-header': 'Region' }),
      shard: z.int().meta({ 'x-mcp-header': 'Shard' }),
    }),
  }, ({ region, shard }) => text(`routed to ${region} ${shard}`));
  return server;
}

export function server2(endpoint, oauthMetadata) {
  const handler = mcp.createMcpHandler(newServer);
  const gate = mcp.requireBearerAuth({
    verifier: verifier(oauthMetadata, endpoint, (reason) => new mcp.OAuthError(mcp.OAuthErrorCode.InvalidToken, reason)),
    requiredScopes: ['notes:read'],
    resourceMetadataUrl: mcp.getOAuthProtectedResourceMetadataUrl(endpoint),
  });
  const serve = async (request) => {
    if (new URL(request.url).pathname !== endpoint.pathname) {
      return new Response('Not found', { status: 404 });
    }
    const authInfo = await gate(request);
    return authInfo instanceof Response ? authInfo : handler.fetch(request, { authInfo });
  };
  return toNodeHandler({
    fetch: async (request) =>
      mcp.oauthMetadataResponse(request, { oauthMetadata, resourceServerUrl: endpoint, scopesSupported: scopes }) ??
      mcp.originValidationResponse(request, mcp.localhostAllowedOrigins()) ??
      serve(request),
  });
}
