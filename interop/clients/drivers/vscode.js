// Runs VS Code as code-server's web workbench in headless Chromium, and agrees to its dialogs.
import { spawn } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { chromium } from 'playwright-core';
import { call, report, url } from './report.js';

const address = '127.0.0.1:18080';
const settings = {
  'chat.disableAIFeatures': false,
  'chat.mcp.gallery.enabled': false,
  'extensions.autoCheckUpdates': false,
  'extensions.autoUpdate': false,
  'telemetry.telemetryLevel': 'off',
  'workbench.enableExperiments': false,
  'workbench.startupEditor': 'none',
};

const read = (name) => (fs.existsSync(name) ? fs.readFileSync(name, 'utf8') : '');

function save(name, value) {
  fs.mkdirSync(path.dirname(name), { recursive: true });
  fs.writeFileSync(name, JSON.stringify(value));
}

function startCodeServer() {
  save('workspace/.vscode/mcp.json', { servers: { notes: { type: 'http', url } } });
  save('data/User/settings.json', settings);
  fs.cpSync(`${import.meta.dirname}/vscode-extension`, 'extensions/mcpwalk.driver-0.0.1', { recursive: true });
  const bin = path.resolve(import.meta.dirname, '../code-server/bin');
  const env = { ...process.env, PATH: `${bin}:${process.env.PATH}`, EXTENSIONS_GALLERY: '{}', TOOL_CALL: JSON.stringify(call) };
  spawn(`${bin}/code-server`, [
    '--auth=none', `--bind-addr=${address}`, '--disable-telemetry', '--disable-update-check', '--disable-workspace-trust',
    `--user-data-dir=${path.resolve('data')}`, `--extensions-dir=${path.resolve('extensions')}`,
  ], { stdio: 'ignore', env });
}

// authorize follows the server's redirects, and stands in for the page at vscode.dev, which is never dialled.
async function authorize(context, location) {
  while (!location.startsWith('https://vscode.dev/redirect')) {
    const response = await fetch(location, { redirect: 'manual', headers: { 'user-agent': 'stand-in-browser' } });
    if (!response.headers.has('location')) throw new Error(`(driver) the browser stopped at a page with status ${response.status}`);
    location = new URL(response.headers.get('location'), location).href;
  }
  const query = new URL(location).searchParams;
  const callback = URL.parse(decodeURIComponent(query.get('state')));
  if (!callback) throw new Error('(driver) the state is not the address of the editor');
  // VS Code finds the code only after another parameter.
  for (const [name, value] of [...query].sort().reverse()) callback.searchParams.set(name, value);
  await (await context.newPage()).goto(callback.href);
}

async function agreeToDialog(page) {
  const dialog = page.locator('.monaco-dialog-box');
  if (!(await dialog.count())) return;
  save('started', true);
  const agree = dialog.locator('.monaco-button', { hasText: /^(Allow|Trust|Open|Yes|Continue)$/ });
  if (!(await agree.count())) throw new Error(await dialog.innerText());
  await agree.first().click();
}

// awaitResult gives VS Code a few turns after an error, because it may try again.
async function awaitResult(page) {
  let turnsInError = 0;
  while (!read('result')) {
    await sleep(400);
    await agreeToDialog(page);
    const log = read('log');
    if (log) save('started', true);
    const state = log.match(/Connection state: .*/g)?.at(-1) ?? '';
    turnsInError = state.includes('Error') ? turnsInError + 1 : 0;
    if (turnsInError > 4) throw new Error(state);
  }
  return JSON.parse(read('result'));
}

startCodeServer();
const browser = await chromium.launch({ executablePath: process.env.CHROMIUM, args: ['--no-proxy-server'] });
const context = await browser.newContext();
const page = await context.newPage();
const failedLogin = Promise.withResolvers();
await context.route((target) => target.searchParams.has('code_challenge'), async (route) => {
  await route.abort();
  await authorize(context, route.request().url()).catch(failedLogin.reject);
});
const openWorkbench = () => page.goto(`http://${address}/?folder=${path.resolve('workspace')}`).catch(() => null);
while (!(await openWorkbench())) await sleep(300);
await report(() => Promise.race([awaitResult(page), failedLogin.promise]).finally(() => console.log(read('log'))));
