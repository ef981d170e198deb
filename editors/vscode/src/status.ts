// The status bar item, which says how the active file's analysis ended.

import * as vscode from "vscode";

/** The parameters of the server's `flawlab/status`. */
export interface FileStatus {
  uri: string;
  version: number;
  status: "analysing" | "none_found" | "findings" | "not_analysed" | "excluded";
  findings: number;
  analysedBy: string[];
  problems: string[];
}

export const LANGUAGES = ["c", "cpp", "python"];
export const SCHEMES = ["file", "untitled"];

export function isServed({ languageId, uri }: vscode.TextDocument): boolean {
  return LANGUAGES.includes(languageId) && SCHEMES.includes(uri.scheme);
}

function label({ status, findings }: FileStatus): string {
  return {
    analysing: "$(sync~spin) flawlab",
    none_found: "$(check) flawlab: none found",
    findings: `$(warning) flawlab: ${findings} finding${findings === 1 ? "" : "s"}`,
    not_analysed: "$(question) flawlab: not analysed",
    excluded: "$(circle-slash) flawlab: excluded",
  }[status];
}

export class StatusBar implements vscode.Disposable {
  private readonly item = vscode.window.createStatusBarItem(vscode.StatusBarAlignment.Left);
  private readonly files = new Map<string, FileStatus>();
  private isRunning = true;
  private readonly listeners = [
    vscode.window.onDidChangeActiveTextEditor(() => this.show()),
    vscode.workspace.onDidChangeTextDocument(() => this.show()),
    vscode.workspace.onDidCloseTextDocument(({ uri }) => this.files.delete(uri.toString())),
  ];

  update(file: FileStatus): void {
    this.files.set(file.uri, file);
    this.show();
  }

  /** What an earlier server said no longer holds. */
  reset(isRunning: boolean): void {
    this.isRunning = isRunning;
    this.files.clear();
    this.show();
  }

  private show(): void {
    const document = vscode.window.activeTextEditor?.document;
    if (!document || !isServed(document)) {
      this.item.hide();
      return;
    }
    const known = this.files.get(document.uri.toString());
    const file = known?.version === document.version ? known : undefined;
    const by = file?.analysedBy.length ? [`Analysed by ${file.analysedBy.join(", ")}.`] : [];
    if (this.isRunning) {
      this.item.text = file ? label(file) : "$(sync~spin) flawlab";
      this.item.tooltip = [...by, ...(file?.problems ?? [])].join("\n");
      this.item.command = "workbench.actions.view.problems";
    } else {
      this.item.text = "$(error) flawlab: not running";
      this.item.tooltip = "Nothing is analysed. Click to start it again.";
      this.item.command = "flawlab.restart";
    }
    this.item.show();
  }

  dispose(): void {
    vscode.Disposable.from(this.item, ...this.listeners).dispose();
  }
}
