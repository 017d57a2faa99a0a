import { byId, fill, html } from "./dom.js";
import { ago, count, duration, plural, short } from "./format.js";

// Of states and of phases, from the one that matters most.
const tones = {
  failed: "bad", retrying: "warn", stopped: "idle", savepoint_done: "idle", starting: "idle", standby: "idle",
  waiting: "idle", snapshotting: "busy", resyncing: "busy", repairing: "busy", streaming: "good",
};
const ended = (state) => ["failed", "stopped", "savepoint_done"].includes(state);
const moving = (state) => ["snapshotting", "streaming"].includes(state);
const tone = (state) => tones[state] ?? "idle";
const pill = (state = "not started") => html("span", `pill ${tone(state)}`, state.replace("_", " "));
const name = (text) => html("code", { class: "cut", title: text ?? "" }, text || "–");
const number = (n) => html("td", "number", count(n));
const progress = (value, max) => html("progress", { value: Math.min(value / Math.max(max, 1), 0.99) });
// An estimate can be too low, so an unfinished snapshot is never at 100%.
const percent = (value, max) => `${Math.min(Math.floor((100 * value) / Math.max(max, 1)), 99)}%`;
const moment = (time, now) => html("time", { title: new Date(time).toString() }, ago(time, now));
const some = (names) => names.slice(0, 5).join(", ") + (names.length > 5 ? ` and ${count(names.length - 5)} more` : "");

export function drawSections(view) {
  const capture = view.stages.find((stage) => stage.service === "capture");
  const apply = view.stages.find((stage) => stage.service === "apply" && stage.group === view.group);
  drawHeader(view, [capture, apply].filter(Boolean));
  drawPath(view, capture, apply);
  drawSnapshot(view.tables, capture);
  drawTables(view.tables, [capture, apply].some((stage) => stage && !moving(stage.state)));
  drawEvents(view, "schema", "No schema changes since the services started.");
  drawEvents(view, "errors", "No errors since the services started.");
  drawChecks(view);
  drawProcesses(view);
}

function drawHeader(view, stages) {
  const state = Object.keys(tones).find((state) => stages.some((stage) => stage.state === state));
  document.title = `${view.job}: ${state} · Millrace`;
  fill(byId("job"), view.job);
  fill(byId("state"), pill(state));
  const groups = view.stages.map((stage) => stage.group).filter(Boolean);
  byId("groups").hidden = groups.length < 2;
  fill(byId("group"), groups.map((group) => html("option", { value: group }, group)));
  byId("group").value = view.group;
  const banner = (tone, title, text) => html("p", `banner ${tone}`, html("b", {}, title), " ", text);
  const causes = stages.filter((stage) => stage.cause);
  // An alert on a state would say the same as the stage's own banner.
  const repeats = (alert) => alert.rule.startsWith("state") && causes.some((s) => s.service === alert.service && s.group === (alert.group ?? ""));
  fill(byId("banners"),
    causes.map((stage) => banner(tone(stage.state), `${stage.service}: ${stage.state}`, stage.cause)),
    (view.alerts ?? []).filter((alert) => !repeats(alert)).map((alert) => banner("warn", `Alert: ${alert.rule}`,
      `${alert.service}${alert.group && groups.length > 1 ? ` (${alert.group})` : ""}: ${alert.detail}; began ${ago(alert.since, view.time)}`)));
}

function drawPath(view, capture, apply) {
  const place = (role, note, address, figure, unit) => html("div", "card",
    html("h2", "cut", role, " ", html("span", { class: "quiet", title: note ?? "" }, note)), name(address), html("p", "figure cut", figure, " ", html("small", {}, unit)));
  const hop = (service, stage) => {
    const running = view.processes.filter((process) => process.service === service && !ended(process.state)).length;
    return html("div", `hop ${tone(stage?.state) === "bad" ? "bad" : running ? service : "idle"}`,
      html("div", {}, html("b", {}, service), " ", pill(stage?.state)),
      html("div", "arrow"),
      html("div", "quiet", running > 0 && stage && `${short(stage.out_rate)} records/s` + (running > 1 ? ` · ${running} processes` : "")));
  };
  fill(byId("path"),
    place("Source", view.processes.find((process) => process.service === "capture")?.position, capture?.server,
      count(view.tables.total), view.tables.total === 1 ? "table" : "tables"),
    hop("capture", capture),
    place("Kafka", "", apply && `group ${apply.group}`, apply && !ended(apply.state) ? count(apply.lag_records) : "–", "records waiting"),
    hop("apply", apply),
    place("Target", "", apply?.server, apply ? duration(apply.lag) : "–", view.tables.unfinished ? "behind on changes" : "behind the source"));
}

function drawSnapshot(tables, capture) {
  byId("snapshot").hidden = !tables.unfinished;
  const left = !moving(capture?.state) ? "paused" : tables.seconds_left ? `about ${duration(tables.seconds_left)} left` : "estimating the time left";
  fill(byId("snapshot"),
    html("div", "bar",
      html("h2", {}, `Snapshot ${percent(tables.read, tables.estimate)}`),
      html("span", "quiet", `${count(tables.read)} of about ${short(tables.estimate)} rows, in ${plural(tables.unfinished, "unfinished table")}`),
      html("span", "spacer"), left),
    progress(tables.read, tables.estimate));
}

function drawTables({ rows = [], total, matches, page, size }, paused) {
  const first = page * size;
  fill(byId("shown"), matches > size ? `${count(first + 1)}–${count(first + rows.length)} of ${count(matches)}` : matches < total ? `${matches} of ${count(total)}` : count(total));
  byId("pages").hidden = matches <= size;
  byId("previous").disabled = page === 0;
  byId("next").disabled = first + size >= matches;
  const phase = ({ phase = "unknown", rows = 0, estimate = 0, seconds_left: left }) => html("div", "phase", pill(paused ? "paused" : phase),
    tone(phase) === "busy" && estimate > 0 && [progress(rows, estimate), html("span", "quiet", percent(rows, estimate), left && !paused && ` · ${duration(left)} left`)],
    phase === "waiting" && estimate > 0 && html("span", "quiet", `about ${short(estimate)} rows`));
  fill(byId("tables"),
    rows.map((row) => html("tr", {},
      html("td", {}, name(row.name)), html("td", "next topic", name(row.topic)), html("td", "next", name(row.target)),
      html("td", {}, phase(row)), number(row.out), number(row.written), number(row.lag_records))),
    !rows.length && html("tr", {}, html("td", { class: "quiet", colspan: 7 }, total ? "No table matches." : "No tables yet.")));
}

function drawEvents(view, kind, none) {
  fill(byId(kind), view[kind]?.map((event) => html("li", {},
    html("div", "quiet", moment(event.time, view.time), ` · ${event.service}`, event.table && ` · ${event.table}`),
    html("code", {}, event.text))) ?? html("li", "quiet", none));
}

function drawChecks(view) {
  const fact = (term, text, tone) => [html("dt", {}, term), html("dd", tone ? `toned ${tone}` : {}, text)];
  const sum = (key) => view.processes.reduce((total, process) => total + (process[key] ?? 0), 0);
  const v = view.verify;
  const outcome = () => {
    if (v.error) return [`failed: ${v.error}`, "bad"];
    if (!v.differences) return v.unjudged || v.skipped ? ["no difference found", "warn"] : ["equal", "good"];
    return v.repaired ? [`${plural(v.differences, "row")} repaired`, "good"] : [plural(v.differences, "difference"), "bad"];
  };
  fill(byId("checks"),
    fact("Last verify", ...(v ? outcome() : ["none yet"])),
    v && fact("Compared", [`${plural(v.rows, "row")} in ${plural(v.tables, "table")}, `, moment(v.finished, view.time)]),
    v?.differing && fact("Differed", some(v.differing)),
    v?.skipped && fact("Skipped", some(v.skipped)),
    v?.unjudged && fact("Never held still", plural(v.unjudged, "row")),
    fact("Dead letters", count(sum("dead_letters")), sum("dead_letters") && "bad"),
    fact("Zero dates", count(sum("zero_dates"))),
    fact("NULs replaced", count(sum("nuls"))));
}

function drawProcesses(view) {
  fill(byId("processes"), view.processes.map((process) => html("tr", {},
    html("td", {}, process.service, process.run === view.self && html("span", "quiet", " serves this page")),
    html("td", {}, name(process.host)),
    html("td", {}, pill(process.state), process.stopped && html("span", "quiet", " ", moment(process.stopped, view.time))),
    html("td", {}, moment(process.started, view.time)), html("td", {}, process.release),
    process.service === "apply" ? number(process.partitions) : html("td", {}),
    number(process.in), number(process.out), number(process.errors))));
}
