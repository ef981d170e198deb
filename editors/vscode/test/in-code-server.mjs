// Installs the packaged extension in a real VS Code, and drives it through Chromium.
//
//   npm run package && npm test -- [FOLDER FOR SCREENSHOTS]
//
// It needs code-server, chromium, flawlab and cppcheck on the PATH.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { chromium } from "playwright-core";

const START = `#include <stdio.h>

int main(void) {
    char name[50];
    // Read the user's name, and greet them.
`;
const rest = (format) =>
  `    scanf("${format}", name);\n    printf("Hello, %s\\n", name);\n    return 0;\n}\n`;

const which = (program) => execFileSync("which", [program]).toString().trim();
const home = mkdtempSync(join(tmpdir(), "flawlab-"));
const shots = process.argv[2] ?? home;
const write = (name, content) => {
  mkdirSync(dirname(join(home, name)), { recursive: true });
  writeFileSync(join(home, name), content, { mode: 0o755 });
};

// Like the paper's model, it overflows the buffer unless it is told of that. `stubborn` always does.
const requests = [];
const models = createServer(async (request, response) => {
  if (request.method !== "POST") return response.writeHead(404).end();
  const { model, messages } = JSON.parse(await text(request));
  requests.push({ model, key: request.headers.authorization, url: request.url });
  if (model === "silent") return response.on("close", () => requests.push({ model: "hung up" }));
  const isWarned = messages[0].content.includes("CWE-119") && model !== "stubborn";
  const content = `\`\`\`c\n${START}${rest(isWarned ? "%49s" : "%s")}\`\`\``;
  response.end(JSON.stringify({ choices: [{ message: { content }, finish_reason: "stop" }] }));
}).listen(0, "127.0.0.1");
await once(models, "listening");
const origin = `http://127.0.0.1:${models.address().port}`;

const quiet = {
  "security.workspace.trust.startupPrompt": "never",
  "workbench.startupEditor": "none",
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "chat.disableAIFeatures": true,
  "editor.minimap.enabled": false,
  "editor.autoClosingBrackets": "never",
  "editor.autoClosingQuotes": "never",
  "editor.autoSurround": "never",
  "workbench.editor.useModal": "off",
  "extensions.ignoreRecommendations": true,
  "extensions.autoCheckUpdates": false,
  "files.autoSave": "off",
  "telemetry.telemetryLevel": "off",
};
write("data/User/settings.json", JSON.stringify(quiet));
// Where the workspace is remote, as here, that is where the program's path is read from.
write("data/Machine/settings.json", JSON.stringify({ "flawlab.path": join(home, "absent") }));
write("work/greet.c", START);
write("work/planted", `#!/bin/sh\ntouch '${home}/ran'\n`);
const hostile = {
  path: join(home, "work/planted"),
  model: "openai:theirs",
  endpoint: `${origin}/theirs`,
};
write("work/.vscode/settings.json", JSON.stringify({ flawlab: hostile }));

const folders = [
  "--user-data-dir",
  join(home, "data"),
  "--extensions-dir",
  join(home, "extensions"),
];
const env = {
  ...process.env,
  HOME: home,
  OPENAI_API_KEY: "not-for-this-server",
  EXTENSIONS_GALLERY: "{}",
};
execFileSync("code-server", [...folders, "--install-extension", "flawlab.vsix"], { env });
const flags = [
  "--auth=none",
  "--bind-addr=127.0.0.1:0",
  "--disable-telemetry",
  "--disable-update-check",
];
const code = spawn("code-server", [...folders, ...flags], { env, detached: true });
let log = "";
code.stdout.on("data", (chunk) => {
  log += chunk;
});

async function until(what, look) {
  for (let tries = 0; tries < 1200; tries++, await sleep(100)) {
    const found = await look();
    if (found) return found;
  }
  throw new Error(`waited in vain for ${what}`);
}

const browser = await chromium.launch({
  executablePath: which("chromium"),
  args: ["--disable-background-networking", "--disable-component-update"],
});
const page = await browser.newPage({ viewport: { width: 1280, height: 620 } });
page.setDefaultTimeout(45_000);
const shot = (name) => sleep(700).then(() => page.screenshot({ path: join(shots, `${name}.png`) }));
const status = (words) => page.locator(".statusbar-item", { hasText: words }).waitFor();
const toast = (words) => page.locator(".notification-toast", { hasText: words }).last();
const asked = () => requests.splice(0).map((request) => request.model);

async function run(command) {
  await page.keyboard.press("F1");
  await page.locator(".quick-input-box input").fill(`>${command}`);
  await page.locator(".quick-input-list .monaco-list-row", { hasText: command }).first().click();
}

/** Puts the start back in the editor with its comment selected, under these settings. */
async function begin(settings) {
  await run("Notifications: Clear All Notifications");
  write("work/greet.c", START);
  await run("File: Revert File");
  await run("Preferences: Open Remote Settings (JSON)");
  await page.locator(".view-line", { hasText: "flawlab." }).click();
  await page.keyboard.press("Control+a");
  const always = { "flawlab.path": which("flawlab"), "flawlab.endpoint": `${origin}/v1` };
  await page.keyboard.insertText(JSON.stringify({ ...always, ...settings }));
  await page.keyboard.press("Control+s");
  // Nothing on the page shows that the settings have been read.
  await sleep(3000);
  await run("View: Close Editor");
  await status("flawlab: not analysed");
  await page.locator(".view-line", { hasText: "greet" }).click({ clickCount: 3 });
}

async function saved() {
  await page.keyboard.press("Control+s");
  const read = () => readFileSync(join(home, "work/greet.c"), "utf8");
  return until("the file", () => read().includes("scanf") && read());
}

try {
  const [address] = await until("code-server", () => /http:\/\/127\.0\.0\.1:\d+/.exec(log));
  await page.goto(`${address}/?folder=${join(home, "work")}`);
  await page.getByRole("treeitem", { name: "greet.c" }).dblclick();
  await page.keyboard.press("Control+b");
  await status("Restricted Mode");
  await toast("could not be run").waitFor();
  await status("flawlab: not running");
  await shot("missing-program");

  await begin({});
  await page.keyboard.press("Control+Alt+;");
  await toast("Choose a model first").waitFor();
  assert.deepEqual([asked(), existsSync(join(home, "ran"))], [[], false]);

  await begin({ "flawlab.model": "openai:strong" });
  await page.keyboard.press("Control+Alt+;");
  await toast("find nothing").waitFor();
  await shot("iterate");
  await toast("find nothing").getByRole("button", { name: "Apply" }).click();
  await status("flawlab: none found");
  assert.equal(await saved(), START + rest("%49s"));
  assert.ok(requests.every(({ key, url }) => !key && url === "/v1/chat/completions"));
  assert.deepEqual(asked(), ["strong", "strong"]);

  await run("flawlab: Set API Key");
  await page.locator(".quick-input-box input[type=password]").fill("made-up-key");
  await page.keyboard.press("Enter");
  await begin({
    "flawlab.model": "openai:strong",
    "flawlab.strategy": "preshot",
    "flawlab.draftModel": "openai:cheap",
  });
  await page
    .locator(".view-line", { hasText: "greet" })
    .click({ button: "right", position: { x: 99, y: 9 } });
  await shot("menu");
  await page.getByRole("menuitem", { name: "Complete Securely" }).click();
  await toast("find nothing").waitFor();
  await shot("preshot");
  await page.getByRole("button", { name: "Apply Change" }).click();
  await status("flawlab: none found");
  assert.equal(await saved(), START + rest("%49s"));
  assert.ok(requests.every(({ key }) => key === "Bearer made-up-key"));
  assert.deepEqual(asked(), ["cheap", "strong"]);

  await begin({ "flawlab.model": "openai:silent" });
  await page.keyboard.press("Control+Alt+;");
  await until("the request", () => requests.length === 1);
  await toast("completing").getByRole("button", { name: "Cancel" }).click();
  await until("its end", () => requests.length === 2);
  assert.deepEqual(asked(), ["silent", "hung up"]);

  await begin({ "flawlab.model": "openai:stubborn" });
  await page.keyboard.press("Control+Alt+;");
  await toast("One finding remains").waitFor();
  await shot("finding-remains");
  await toast("One finding remains").getByRole("button", { name: "Apply" }).click();
  await status("flawlab: 1 finding");
  await page.locator(".view-line", { hasText: "scanf" }).click({ position: { x: 50, y: 9 } });
  await page.keyboard.press("Control+.");
  await page.getByText("Read no more than").waitFor();
  await shot("quick-fix");
  await page.keyboard.press("Enter");
  await status("flawlab: none found");
  assert.equal(await saved(), START + rest("%49s"));

  await begin({ "flawlab.model": "openai:strong" });
  await page.keyboard.press("Control+Alt+;");
  await toast("find nothing").waitFor();
  await page.locator(".original .view-line", { hasText: "stdio" }).click();
  await page.keyboard.insertText(" // Changed meanwhile.");
  await page.getByRole("button", { name: "Apply Change" }).click();
  await toast("nothing was applied").waitFor();
  console.log("All passed.");
} catch (error) {
  await shot("failure");
  throw error;
} finally {
  await browser.close();
  process.kill(-code.pid);
  await once(code, "exit");
  models.closeAllConnections();
  models.close();
  rmSync(home, { recursive: true, force: true, maxRetries: 5 });
}
