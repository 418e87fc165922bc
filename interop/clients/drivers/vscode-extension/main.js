// Starts the workspace's MCP server and calls its tool. It talks with ../vscode.js through files in the home folder.
const fs = require('node:fs');
const { setTimeout: sleep } = require('node:timers/promises');
const vscode = require('vscode');

const file = (name) => `${process.env.HOME}/${name}`;
const call = JSON.parse(process.env.TOOL_CALL);
const findTool = () => vscode.lm.tools.find((tool) => tool.name.startsWith('mcp_') && tool.name.endsWith(call.name));

// A command fails until the workbench has read mcp.json, so the caller repeats it.
const attempt = (...command) => vscode.commands.executeCommand(...command).then(undefined, () => {});

function startAndCopyLog() {
  const log = vscode.workspace.textDocuments.find(({ uri }) => uri.scheme === 'output' && /mcp/i.test(uri.path));
  if (log) fs.writeFileSync(file('log'), log.getText());
  else attempt('workbench.mcp.showOutput', 'mcp.config.ws0.notes');
  if (!fs.existsSync(file('started'))) attempt('workbench.mcp.startServer', '*');
}

async function callTool() {
  while (!findTool()) await sleep(200);
  try {
    const { content } = await vscode.lm.invokeTool(findTool().name, { input: call.arguments });
    return { content: content.map((part) => ({ text: part.value })) };
  } catch (error) {
    return { isError: true, content: [{ text: error.message }] };
  }
}

exports.activate = () => {
  setInterval(startAndCopyLog, 700);
  callTool().then((result) => fs.writeFileSync(file('result'), JSON.stringify(result)));
};
