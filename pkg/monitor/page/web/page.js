import { drawCharts } from "./charts.js";
import { byId, fill, html } from "./dom.js";
import { clock } from "./format.js";
import { drawSections } from "./sections.js";

const interval = 1000, patience = 10000, kept = 3600000;

// The reader's choices live in the address, so that a reload or a link keeps them.
const choices = { group: "", find: "", sort: "phase", page: 0, minutes: 2, ...Object.fromEntries(new URLSearchParams(location.hash.slice(1))) };
const main = document.querySelector("main");
let view, points = [], timer, request;

function choose(changes) {
  Object.assign(choices, changes);
  history.replaceState(null, "", `#${new URLSearchParams(choices)}`);
  update();
}

async function update() {
  clearTimeout(timer);
  request?.abort();
  if (document.hidden && view) return;
  const { signal } = (request = new AbortController());
  let answer;
  try {
    const query = new URLSearchParams({ ...choices, since: points.at(-1)?.t ?? 0 });
    const response = await fetch(`view.json?${query}`, { signal: AbortSignal.any([signal, AbortSignal.timeout(patience)]) });
    answer = response.ok ? await response.json() : undefined;
  } catch {
    if (signal.aborted) return; // a later update has taken over
  }
  timer = setTimeout(update, interval);
  byId("offline").hidden = Boolean(answer);
  main.classList.toggle("stale", !answer);
  if (answer) {
    draw((view = answer));
  } else {
    document.title = "no answer · Millrace";
    fill(byId("state"));
    fill(byId("offline"), html("b", {}, "The service does not answer"), " ", view && `This is how things stood at ${clock(view.time)}. `, "Trying again.");
  }
}

function draw(view) {
  const now = Date.parse(view.time);
  points = points.concat(view.points ?? []).filter((point) => now - point.t <= kept);
  main.hidden = false;
  fill(byId("updated"), `Updated ${clock(now)}`);
  for (const button of byId("spans").children) button.setAttribute("aria-pressed", button.value === String(choices.minutes));
  for (const button of byId("sorts").querySelectorAll("button")) button.parentNode.ariaSort = button.value === choices.sort ? "other" : null;
  drawSections(view);
  const series = [{ name: "capture", tone: "capture" }, { name: `apply/${view.group}`, tone: "apply" }];
  fill(byId("legend"), series.map(({ tone }) => html("span", `key ${tone}`, tone)));
  drawCharts(points, series, now, Math.min(Math.max(Number(choices.minutes) || 0, 1) * 60000, kept));
}

byId("find").value = choices.find;
byId("find").addEventListener("input", ({ target }) => choose({ find: target.value, page: 0 }));
byId("group").addEventListener("change", ({ target }) => choose({ group: target.value }));
byId("sorts").addEventListener("click", ({ target }) => target.value && choose({ sort: target.value, page: 0 }));
byId("spans").addEventListener("click", ({ target }) => target.value && choose({ minutes: target.value }));
byId("previous").addEventListener("click", () => choose({ page: view.tables.page - 1 }));
byId("next").addEventListener("click", () => choose({ page: view.tables.page + 1 }));
document.addEventListener("visibilitychange", update);
update();
