// Does what "/mcp auth NAME" does, with the CLI's own bundled code, then connects and calls.
import fs from 'node:fs';
import { call, report, url } from './report.js';

// The bundle's files are named by hash. The core library is the entry that exports the OAuth provider.
const bundle = new URL('../node_modules/@google/gemini-cli/bundle/', import.meta.url);
const read = (name) => fs.readFileSync(new URL(name, bundle), 'utf8');
const entry = fs.readdirSync(bundle).find((name) => name.startsWith('dist-') && read(name).includes('MCPOAuthProvider'));
const core = await import(new URL(entry, bundle));
const { version } = JSON.parse(read('../package.json'));

const workspace = { getDirectories: () => [], onDirectoriesChanged: () => () => {} };
const config = { sanitizationConfig: {}, emitMcpDiagnostic: console.log, isTrustedFolder: () => true };

await report(async () => {
  if (process.env.HTTPS_PROXY) core.setGlobalProxy(process.env.HTTPS_PROXY); // as the CLI does when it starts
  await new core.MCPOAuthProvider(new core.MCPOAuthTokenStorage()).authenticate('notes', { enabled: false }, url);
  const client = await core.connectToMcpServer(version, 'notes', { url, type: 'http' }, false, workspace, config);
  await client.listTools();
  return client.callTool(call);
});
