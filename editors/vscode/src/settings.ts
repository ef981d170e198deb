// From the user's settings and secrets to how the server is started.

import { homedir } from "node:os";
import * as vscode from "vscode";
import type { Executable } from "vscode-languageclient/node";

export const SECTION = "flawlab";

/** VS Code's own restrictions miss a workspace's setting that is written as `"flawlab": {…}`. */
export function setting(name: string): string {
  const given = vscode.workspace.getConfiguration(SECTION).inspect(name);
  const mayChoose = vscode.workspace.isTrusted && name !== "path";
  const ofWorkspace = mayChoose ? given?.workspaceValue : undefined;
  const value = ofWorkspace ?? given?.globalValue ?? given?.defaultValue;
  return (Array.isArray(value) ? value.join(",") : String(value ?? "")).trim();
}

/** Changes whenever a setting that counts does, even one that a workspace's seems to hide. */
export function allSettings(): string {
  const names = ["path", "model", "draftModel", "endpoint", "strategy", "analyzers"];
  return JSON.stringify(names.map(setting));
}

const HOSTED: Record<string, { origin: string; variable: string }> = {
  openai: { origin: "https://api.openai.com", variable: "OPENAI_API_KEY" },
  anthropic: { origin: "https://api.anthropic.com", variable: "ANTHROPIC_API_KEY" },
};

/** The server that a model's code goes to, or undefined for one that runs on this machine. */
export function originOf(model: string): string | undefined {
  const hosted = HOSTED[model.split(":")[0] ?? ""];
  const url = /@(http.*)/.exec(model)?.[1] ?? (setting("endpoint") || hosted?.origin);
  return hosted && url && URL.canParse(url) ? new URL(url).origin : undefined;
}

/** A key is kept for one server, so that a change of endpoint does not send it to another. */
export function secretName(origin: string): string {
  return `key:${origin}`;
}

export async function executable(secrets: vscode.SecretStorage): Promise<Executable> {
  const usesDraft = setting("strategy") === "preshot";
  const model = setting("model");
  const draft = usesDraft ? setting("draftModel") : "";
  const flags = {
    model,
    "draft-model": draft,
    "base-url": setting("endpoint"),
    strategy: setting("strategy"),
    analyzers: setting("analyzers"),
    // Someone is waiting, and can ask again.
    retries: "1",
  };
  const given = Object.entries(flags).filter(([, value]) => value);

  // These would send a model's code to a server that the settings do not show.
  const { OPENAI_BASE_URL, ANTHROPIC_BASE_URL, ...env } = process.env;
  // Left unset, it would let a provider's key go to any other server.
  env.FLAWLAB_API_KEY ??= "";
  const origins = new Set([model, draft].map(originOf).filter((origin) => origin !== undefined));
  const hostedAt = (origin: string) =>
    Object.values(HOSTED).find((provider) => provider.origin === origin);
  const others = [...origins].filter((origin) => !hostedAt(origin));
  for (const origin of origins) {
    const key = await secrets.get(secretName(origin));
    const variable = hostedAt(origin)?.variable;
    if (key && !variable && others.length > 1) {
      void vscode.window.showWarningMessage(
        `The key for ${origin} is not used, since it would also reach the other model's server. ` +
          "Put both models on one server, or run the draft model on this machine.",
      );
    } else if (key) {
      env[variable ?? "FLAWLAB_API_KEY"] = key;
    }
  }
  return {
    command: setting("path") || "flawlab",
    args: ["lsp", ...given.map(([name, value]) => `--${name}=${value}`)],
    // In the workspace, a relative name could be a program or a model of the workspace's own.
    options: { cwd: homedir(), env },
  };
}

export async function setKey(secrets: vscode.SecretStorage): Promise<void> {
  const found = [setting("model"), setting("draftModel")].map(originOf);
  const origins = [...new Set(found.filter((origin) => origin !== undefined))];
  if (origins.length === 0) {
    return offerSetting("First choose a model that runs on a server.", "model");
  }
  const origin = origins.length === 1 ? origins[0] : await vscode.window.showQuickPick(origins);
  if (!origin) return;
  const prompt = `The key for ${origin}. Leave it empty to forget the stored one.`;
  const key = await vscode.window.showInputBox({ prompt, password: true, ignoreFocusOut: true });
  if (key === undefined) return;
  const name = secretName(origin);
  await (key.trim() ? secrets.store(name, key.trim()) : secrets.delete(name));
}

export async function offerSetting(message: string, name: string): Promise<void> {
  if (await vscode.window.showWarningMessage(message, "Open Settings")) {
    await vscode.commands.executeCommand("workbench.action.openSettings", `${SECTION}.${name}`);
  }
}
