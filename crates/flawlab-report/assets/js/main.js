// @ts-check
// Brings to life a page that can already be read.

document.querySelectorAll("table").forEach(makeSortable);
document.querySelectorAll("figure").forEach(makeSaveable);
for (const stack of document.querySelectorAll(".tabs")) makeTabs(stack);

if (document.getElementById("browser")) {
  const samples = new SampleList();
  window.addEventListener("unhandledrejection", ({ reason }) => {
    samples.detail.say(`The samples cannot be shown: ${reason?.message ?? reason}.`);
  });
  stepWithKeys(samples.list, "ArrowUp", "ArrowDown");
  byId("browser", HTMLElement).hidden = false;
  samples.count.textContent = "Loading…";
  samples.open();
}
