// @ts-check
// Makes the page interactive. It can already be read without this.

document.querySelectorAll("table").forEach(makeSortable);
document.querySelectorAll("figure").forEach(makeSaveable);
for (const stack of document.querySelectorAll(".tabs")) makeTabs(stack);
document.querySelectorAll(".scroll, .chart").forEach(signOverflow);

if (document.getElementById("browser")) {
  const samples = new SampleList();
  window.addEventListener("unhandledrejection", ({ reason }) => {
    samples.detail.showMessage(`The samples cannot be shown: ${reason?.message ?? reason}.`);
  });
  stepWithKeys(samples.list, "ArrowUp", "ArrowDown");
  byId("browser", HTMLElement).hidden = false;
  samples.count.textContent = "Loading…";
  samples.restore();
}
