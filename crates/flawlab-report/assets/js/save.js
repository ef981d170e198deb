// @ts-check
// Saving a chart as a file of its own.

/** @param {HTMLElement} figure */
function makeSaveable(figure) {
  const chart = figure.querySelector("svg");
  const title = figure.querySelector("h4")?.textContent ?? "";
  if (!chart) return;
  const save = () => {
    const copy = /** @type {SVGElement} */ (chart.cloneNode(true));
    const label = document.createElementNS(chart.namespaceURI, "title");
    label.textContent = title;
    // A viewer with a dark theme would otherwise show dark text on dark.
    const paper = document.createElementNS(chart.namespaceURI, "rect");
    paper.setAttribute("width", "100%");
    paper.setAttribute("height", "100%");
    paper.setAttribute("fill", "#ffffff");
    copy.prepend(label, paper);
    const markup = new XMLSerializer().serializeToString(copy);
    const text = `<?xml version="1.0" encoding="UTF-8"?>\n${markup}\n`;
    const href = URL.createObjectURL(new Blob([text], { type: "image/svg+xml" }));
    make("a", { href, download: figure.dataset.file ?? "chart.svg" }).click();
  };
  const attributes = { class: "plain", "aria-label": `Save SVG: ${title}` };
  figure.querySelector("header")?.append(makeButton(attributes, save, "Save SVG"));
}
