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
export interface Target {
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

/** Returns undefined if the request was cancelled, or if it failed, which the user is told. */
function send(
  client: LanguageClient,
  command: string,
  target: Target,
): Thenable<Result | undefined> {
  const options = {
    location: vscode.ProgressLocation.Notification,
    title: "flawlab",
    cancellable: true,
  };
  return vscode.window.withProgress(options, async (progress, cancel) => {
    const workDoneToken = `request-${++lastToken}`;
    const listener = client.onProgress(WorkDoneProgress.type, workDoneToken, (value) => {
      if (value.kind === "report") progress.report({ message: value.message });
    });
    const params = { command, arguments: [{ ...target, preview: true }], workDoneToken };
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

export async function requestEdit(
  client: LanguageClient,
  preview: Preview,
  command: string,
  target: Target,
): Promise<void> {
  if (!setting("model")) {
    return offerSetting("Choose a model first. No code is sent anywhere until you do.", "model");
  }
  const document = await vscode.workspace.openTextDocument(
    vscode.Uri.parse(target.textDocument.uri),
  );
  const result = await send(client, command, target);
  if (!result) return;
  if (!result.edit) {
    void vscode.window.showWarningMessage(asText(result.summary));
    return;
  }
  const convert = client.protocol2CodeConverter;
  await preview.show({
    ...result,
    document,
    edit: await convert.asWorkspaceEdit(result.edit),
    diagnostics: await convert.asDiagnostics(result.diagnostics),
    isClean: result.status === "none_found",
  });
}
