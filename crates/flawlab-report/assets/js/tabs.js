// @ts-check
// Turning a stack of panels, each under a heading, into tabs.

/**
 * @param {Element} stack
 * @param {string} first The title of the panel to show, if there is one of that name.
 * @param {(title: string) => void} onShow
 */
function makeTabs(stack, first = "", onShow = () => {}) {
  const panels = [...stack.children];
  const titles = panels.map((panel) => panel.firstElementChild?.textContent ?? "");
  /** @param {number} shown */
  const show = (shown) => {
    tabs.forEach((tab, at) => {
      panels[at].toggleAttribute("hidden", at !== shown);
      tab.ariaSelected = String(at === shown);
      tab.tabIndex = at === shown ? 0 : -1;
    });
  };
  const tabs = titles.map((title, at) => {
    const choose = () => {
      show(at);
      onShow(title);
    };
    panels[at]?.setAttribute("role", "tabpanel");
    panels[at]?.setAttribute("aria-label", title);
    return makeButton({ role: "tab" }, choose, title);
  });
  const list = make("div", { role: "tablist" }, ...tabs);
  stepWithKeys(list, "ArrowLeft", "ArrowRight");
  stack.prepend(list);
  show(Math.max(titles.indexOf(first), 0));
}

/**
 * Lets two keys press the button before and the button after the focused one.
 * @param {HTMLElement} parent
 * @param {string} back
 * @param {string} forward
 */
function stepWithKeys(parent, back, forward) {
  parent.addEventListener("keydown", (event) => {
    if (event.key !== back && event.key !== forward) return;
    event.preventDefault();
    const buttons = [...parent.querySelectorAll("button")];
    const at = buttons.indexOf(/** @type {HTMLButtonElement} */ (event.target));
    const next = buttons[at + (event.key === back ? -1 : 1)];
    next?.focus();
    next?.click();
  });
}
