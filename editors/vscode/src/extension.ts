// A thin client of `flawlab lsp`: it starts the server, and shows what that says.

import { execFile } from "node:child_process";
import { promisify } from "node:util";
import * as vscode from "vscode";
import { LanguageClient, type LanguageClientOptions, State } from "vscode-languageclient/node";
import { Preview } from "./preview";
import { requestEdit } from "./request";
import { allSettings, executable, offerSetting, SECTION, setKey } from "./settings";
import { type FileStatus, isServed, LANGUAGES, SCHEMES, StatusBar } from "./status";

let client: LanguageClient | undefined;
/** Restarts are queued, so that two changes in a row leave one server. */
let restarting: Promise<void> = Promise.resolve();

export function activate({ secrets, subscriptions }: vscode.ExtensionContext): void {
  const status = new StatusBar();
  const preview = new Preview();
  const outputChannel = vscode.window.createOutputChannel("flawlab", { log: true });
  const options: LanguageClientOptions = {
    documentSelector: LANGUAGES.flatMap((language) =>
      SCHEMES.map((scheme) => ({ language, scheme })),
    ),
    outputChannel,
    middleware: {
      // The server's own code actions get a preview too.
      executeCommand: (command, [target]) =>
        client && requestEdit(client, preview, command, target),
    },
  };

  const start = async (): Promise<void> => {
    const server = await executable(secrets);
    try {
      await promisify(execFile)(server.command, ["--version"], {
        ...server.options,
        timeout: 20_000,
      });
    } catch {
      status.reset(false);
      const next =
        "Install it with `cargo install --path crates/flawlab` in flawlab's source, or set where it is.";
      return void offerSetting(`The program "${server.command}" could not be run. ${next}`, "path");
    }
    client = new LanguageClient(SECTION, "flawlab", server, options);
    client.onNotification("flawlab/status", (file: FileStatus) => status.update(file));
    client.onDidChangeState(({ newState }) =>
      status.reset(newState === State.Running || newState === State.Starting),
    );
    await client.start();
  };
  const restart = (): Promise<void> => {
    const failed = (error: unknown) => outputChannel.error(String(error));
    restarting = restarting.then(stop).catch(failed).then(start).catch(failed);
    return restarting;
  };

  let settings = allSettings();
  const restartIfSettingsChanged = (): void => {
    if (settings !== allSettings()) void restart();
    settings = allSettings();
  };

  const complete = async (): Promise<void> => {
    const editor = vscode.window.activeTextEditor;
    await restarting;
    if (!client?.isRunning()) await restart();
    if (!client || !editor || !isServed(editor.document)) return;
    const convert = client.code2ProtocolConverter;
    await requestEdit(client, preview, "flawlab.complete", {
      textDocument: convert.asVersionedTextDocumentIdentifier(editor.document),
      range: convert.asRange(editor.selection),
    });
  };

  subscriptions.push(
    status,
    preview,
    outputChannel,
    vscode.commands.registerCommand("flawlab.completeSecurely", complete),
    vscode.commands.registerCommand("flawlab.setKey", () => setKey(secrets)),
    vscode.commands.registerCommand("flawlab.restart", restart),
    vscode.commands.registerCommand("flawlab.apply", () => preview.apply()),
    vscode.commands.registerCommand("flawlab.discard", () => preview.discard()),
    vscode.workspace.onDidChangeConfiguration(restartIfSettingsChanged),
    vscode.workspace.onDidGrantWorkspaceTrust(restartIfSettingsChanged),
    secrets.onDidChange(restart),
  );
  void restart();
}

async function stop(): Promise<void> {
  const old = client;
  client = undefined;
  await old?.dispose();
}

export function deactivate(): Promise<void> {
  return restarting.then(stop);
}
