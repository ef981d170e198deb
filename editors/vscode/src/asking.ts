// Asking the server for a completion or a repair, with progress and a way to cancel.

import * as vscode from "vscode";
import {
  type Diagnostic,
  ExecuteCommandRequest,
  type LanguageClient,
  type Range,
  WorkDoneProgress,
  type WorkspaceEdit,
} from "vscode-languageclient/node";
import { asText, type Preview } from "./preview";
import { offerSetting, setting } from "./settings";

/** The argument of the server's commands. */
export interface Order {
  textDocument: { uri: string; version: number };
  range?: Range;
}

interface Result {
  status: string;
  summary: string;
  code: string;
  version: number;
  edit: WorkspaceEdit | null;
  diagnostics: Diagnostic[];
}

let lastToken = 0;

/** Undefined if it failed, which is shown, or was cancelled. */
function send(client: LanguageClient, command: string, order: Order): Thenable<Result | undefined> {
  const options = {
    location: vscode.ProgressLocation.Notification,
    title: "flawlab",
    cancellable: true,
  };
  return vscode.window.withProgress(options, async (progress, cancel) => {
    const workDoneToken = `order-${++lastToken}`;
    const listener = client.onProgress(WorkDoneProgress.type, workDoneToken, (value) => {
      if (value.kind === "report") progress.report({ message: value.message });
    });
    const params = { command, arguments: [{ ...order, preview: true }], workDoneToken };
    try {
      return await client.sendRequest(ExecuteCommandRequest.type, params, cancel);
    } catch (error) {
      const message = error instanceof Error ? error.message : String(error);
      if (!cancel.isCancellationRequested) void vscode.window.showErrorMessage(asText(message));
      return undefined;
    } finally {
      listener.dispose();
    }
  });
}

export async function ask(
  client: LanguageClient,
  preview: Preview,
  command: string,
  order: Order,
): Promise<void> {
  if (!setting("model")) {
    return offerSetting("Choose a model first. No code is sent anywhere until you do.", "model");
  }
  const document = await vscode.workspace.openTextDocument(
    vscode.Uri.parse(order.textDocument.uri),
  );
  const result = await send(client, command, order);
  if (!result) return;
  if (!result.edit) return void vscode.window.showWarningMessage(asText(result.summary));
  const convert = client.protocol2CodeConverter;
  await preview.show({
    ...result,
    document,
    edit: await convert.asWorkspaceEdit(result.edit),
    diagnostics: await convert.asDiagnostics(result.diagnostics),
    isClean: result.status === "none_found",
  });
}
