// A model's change as a diff, which the user applies or discards.

import * as vscode from "vscode";

const SCHEME = "flawlab-preview";

export interface Proposal {
  document: vscode.TextDocument;
  /** The version of the document that it was made for. */
  version: number;
  code: string;
  edit: vscode.WorkspaceEdit;
  /** The findings that remain in `code`. */
  diagnostics: vscode.Diagnostic[];
  summary: string;
  isClean: boolean;
}

/** A notification makes a link, which can run a command, of `[text](target)` in a model's words. */
export function asText(message: string): string {
  return message.replaceAll("](", "] (");
}

export class Preview implements vscode.Disposable, vscode.TextDocumentContentProvider {
  private readonly findings = vscode.languages.createDiagnosticCollection(SCHEME);
  private readonly provider = vscode.workspace.registerTextDocumentContentProvider(SCHEME, this);
  private open: (Proposal & { uri: vscode.Uri }) | undefined;
  private count = 0;

  provideTextDocumentContent(): string {
    return this.open?.code ?? "";
  }

  async show(proposal: Proposal): Promise<void> {
    await this.discard();
    const { document, diagnostics, summary, isClean } = proposal;
    const uri = document.uri.with({ scheme: SCHEME, query: String(++this.count) });
    this.open = { ...proposal, uri };
    this.findings.set(uri, diagnostics);
    const title = `${document.uri.path.split("/").at(-1)}: flawlab's change`;
    await vscode.commands.executeCommand("vscode.diff", document.uri, uri, title);

    const remaining = diagnostics
      .slice(0, 3)
      .map(({ range, message }) => `Line ${range.start.line + 1}: ${message}`);
    const showMessage = isClean
      ? vscode.window.showInformationMessage
      : vscode.window.showWarningMessage;
    const choice = await showMessage(asText([summary, ...remaining].join(" ")), "Apply", "Discard");
    // Closing the message decides nothing, and the diff's own buttons stay.
    if (choice && this.open?.uri === uri)
      await (choice === "Apply" ? this.apply() : this.discard());
  }

  async apply(): Promise<void> {
    if (!this.open) return;
    const { document, version, edit } = this.open;
    const isCurrent = !document.isClosed && document.version === version;
    if (!isCurrent || !(await vscode.workspace.applyEdit(edit))) {
      void vscode.window.showWarningMessage(
        "The file changed in the meantime, so nothing was applied.",
      );
    }
    await vscode.window.showTextDocument(document);
    await this.discard();
  }

  async discard(): Promise<void> {
    this.open = undefined;
    this.findings.clear();
    const isOurs = ({ input }: vscode.Tab) =>
      input instanceof vscode.TabInputTextDiff && input.modified.scheme === SCHEME;
    const tabs = vscode.window.tabGroups.all.flatMap((group) => group.tabs);
    await vscode.window.tabGroups.close(tabs.filter(isOurs));
  }

  dispose(): void {
    vscode.Disposable.from(this.findings, this.provider).dispose();
  }
}
