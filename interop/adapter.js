// The client that the conformance suite runs. It only chooses mcpwalk's commands and flags.
import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';

const url = process.argv.at(-1);
const scenario = process.env.MCP_CONFORMANCE_SCENARIO;
const context = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? '{}');

const flags = ['--json', '--authorize', 'follow'];
if (scenario.startsWith('auth/')) flags.push('--client-metadata-url', 'https://conformance-test.local/client-metadata.json');
if (scenario.startsWith('auth/client-credentials')) flags.push('--grant', 'client-credentials');
if (context.valid_jwt) {
  writeFileSync('workload.jwt', context.valid_jwt);
  flags.push('--grant', 'workload', '--assertion-file', 'workload.jwt');
}
if (context.idp_id_token) {
  process.env.MCPWALK_ID_TOKEN = context.idp_id_token;
  flags.push('--grant', 'enterprise', '--idp', context.idp_issuer, '--idp-client-id', context.idp_client_id);
}
if (context.client_id) flags.push('--client-id', context.client_id);
if (context.client_secret) flags.push('--client-secret', context.client_secret);
if (context.private_key_pem) {
  writeFileSync('client.pem', context.private_key_pem);
  flags.push('--client-key', 'client.pem');
}

function mcpwalk(command, ...args) {
  const { status, stdout } = spawnSync(process.env.MCPWALK, [command, url, ...args, ...flags], {
    encoding: 'utf8',
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  if (status !== 0) process.exitCode = status ?? 1;
  return JSON.parse(stdout || '{}');
}

const request = (method, params = {}) => mcpwalk('request', method, '--params', JSON.stringify(params));
const call = (tool, args = {}) => mcpwalk('call', tool, '--args', JSON.stringify(args), '--input', 'defaults');
const callEveryTool = (args) => mcpwalk('tools').tools.forEach((tool) => call(tool.name, args));

const scripts = {
  'tools_call': () => callEveryTool({ a: 2, b: 3 }),
  'json-schema-ref-no-deref': () => mcpwalk('tools'),
  'json-schema-2020-12-preservation': () => {
    const { inputSchema } = mcpwalk('tools').tools.find((tool) => tool.name === 'json_schema_2020_12_tool');
    call('json_schema_echo', { schema: inputSchema });
  },
  'http-custom-headers': () => context.toolCalls.forEach((c) => call(c.name, c.arguments)),
  // The raw list has the invalid tools too, so it is mcpwalk that must refuse them.
  'http-invalid-tool-headers': () => request('tools/list').result.tools.forEach((tool) => call(tool.name, { region: 'eu' })),
  'http-standard-headers': () => {
    callEveryTool();
    request('resources/list').result.resources.forEach(({ uri }) => request('resources/read', { uri }));
    request('prompts/list').result.prompts.forEach(({ name }) => request('prompts/get', { name }));
  },
};

// One process, so that the suite sees a single login and what becomes of it.
const callOnce = () => call('test-tool');

(scripts[scenario] ?? (scenario.startsWith('auth/') ? callOnce : callEveryTool))();
