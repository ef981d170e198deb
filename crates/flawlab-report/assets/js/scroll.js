// @ts-check
// Saying so where a table or a chart is wider than the window.

/** @param {Element} box */
function signOverflow(box) {
  const sign = make("p", { class: "more", "aria-hidden": "true" }, "Scroll sideways for more →");
  box.before(sign);
  // A box also changes its size when its tab or its fold opens.
  new ResizeObserver(() => sign.toggleAttribute("hidden", box.scrollWidth <= box.clientWidth + 1)).observe(box);
}
