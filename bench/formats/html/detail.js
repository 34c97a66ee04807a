// One case: where its time goes, and how its ranks differ.

function kernelTable(entry) {
  const { kernels } = entry;
  const callUs = entry.time_us?.p50 ?? 0;
  if (kernels.length === 0) return html("p", {}, "No kernels or copies were recorded for this case.");
  const inCall = (kernel) => kernel.time_us.p50 * (kernel.launches_per_call || 1);
  const inKernels = kernels.reduce((sum, kernel) => sum + inCall(kernel), 0);
  const total = Math.max(callUs, inKernels) || 1; // kernels that overlap can add up to more than the call
  const outside = { phase: "", name: "outside kernels", time_us: { p50: callUs - inKernels } };
  const timeText = (kernel) =>
    kernel === outside ? `${figure(inCall(kernel))} µs` : spreadText(knownTime({ ...entry, time_us: kernel.time_us }));
  const share = (kernel) => (100 * inCall(kernel)) / total;
  const bar = (kernel) => html("div", { class: "bar", style: `width: ${share(kernel)}%`, ...hover(`${kernel.name}\n${timeText(kernel)}`) });
  const columns = [
    textColumn("phase", (kernel) => kernel.phase),
    textColumn("kernel or copy", (kernel) => kernel.name),
    numberColumn("launches in a call", (kernel) => kernel.launches_per_call),
    numberColumn("one launch (µs)", (kernel) => (kernel === outside ? NaN : kernel.time_us.p50)),
    numberColumn("in a call (µs)", inCall),
    numberColumn("share (%)", share, (value) => value.toFixed(1)),
    { title: "share", value: inCall, numeric: true, cell: bar },
  ];
  const rows = [...kernels, ...(callUs > inKernels ? [outside] : [])];
  return table(columns, rows.sort((a, b) => inCall(b) - inCall(a)));
}

// Ranks that work alone wait for nobody. Among the others, the one that starts last holds up the rest.
function slowestRank(entry) {
  const { ranks } = entry;
  if (ranks.length < 2) return null;
  const top = (value) => ranks.reduce((a, b) => (value(b) > value(a) ? b : a));
  const name = ({ rank }) => `rank ${rank}${hostOfRank(entry.run, rank) ? ` on ${hostOfRank(entry.run, rank)}` : ""}`;
  const [slowest, fastest, last] = [top((rank) => rank.time_us.p50), top((rank) => -rank.time_us.p50), top((rank) => rank.late_us ?? 0)];
  const worksAlone = "tflop_s" in ranks[0] || "algbw_gb_s" in ranks[0];
  return html(
    "p",
    { class: "slowest" },
    `The slowest is ${name(slowest)}, at ${figure(slowest.time_us.p50)} µs against the fastest's ${figure(fastest.time_us.p50)}.`,
    !worksAlone && last.late_us > 0 && ` The last to start is ${name(last)}, ${figure(last.late_us)} µs after the first.`,
  );
}

function rankCharts(entry) {
  const parts = [["whole call", entry], ...Object.entries(entry.phases ?? {})].filter(([, part]) => part.ranks.length > 0);
  if (parts.length === 0) return html("p", {}, "No times of single ranks were recorded for this case.");
  const hosts = new Map(entry.run.info.hosts.flatMap((host) => host.ranks.map((rank) => [rank, ` on ${host.name}`])));
  const seriesBy = (point) =>
    parts.map(([label, part], i) => ({
      label,
      pen: penOf(i),
      joined: false,
      points: part.ranks.map((rank) => ({ x: rank.rank, ...point(rank, `${label}, rank ${rank.rank}${hosts.get(rank.rank) ?? ""}`) })),
    }));
  const times = seriesBy((rank, name) => ({ ...quartiles(rank.time_us), text: `${name}\n${spreadText(rank.time_us)}` }));
  const delays = seriesBy((rank, name) => ({ y: rank.late_us ?? NaN, text: `${name}\nstarts ${figure(rank.late_us)} µs late` }));
  // Ranks that work alone each have a rate, and wait for nobody.
  const [rate, unit] = [["tflop_s", "TFLOP/s"], ["algbw_gb_s", "GB/s"]].find(([name]) => name in (entry.ranks[0] ?? {})) ?? [];
  const rates = rate && seriesBy((rank, name) => ({ y: rank[rate] ?? NaN, text: `${name}\n${figure(rank[rate])} ${unit}` }));
  const draw = (title, series) => chart({ title: "rank", scale: "index" }, { title, scale: "linear" }, series);
  const charts = [draw("time (µs)", times), rate ? draw(`rate (${unit})`, rates) : draw("start after the first rank (µs)", delays)];
  return [
    !rate && html("p", {}, "A rank's time includes waiting for the others, so the rank that starts last often shows the shortest."),
    entry.run.ranks_left_out &&
      html("p", {}, "Not every rank is drawn: each band of neighbours shows its fastest, its slowest and its last to start. The run's folder has them all."),
    parts.length > 1 && legend(times),
    html("div", { class: "charts" }, charts),
  ];
}

function stepTable(steps) {
  const columns = [
    numberColumn("step", (step) => step.step),
    textColumn("op", (step) => step.op),
    numberColumn("ranks", (step) => step.ranks),
    numberColumn("size", (step) => step.size_bytes, sizeText),
    numberColumn("longest rank (µs)", (step) => step.time_us),
    numberColumn("shortest rank (µs)", (step) => step.shortest_us),
  ];
  return table(columns, steps);
}

// The address names the open case, so that Back returns to where the reader was, and a link can share it.
const addressOf = (entry) => `#case=${entry.run.position}/${encodeURIComponent(entry.id)}`;

function addressedEntry() {
  const timed = allEntries.filter(isTimed).reverse();
  const chosen = location.hash && timed.find((entry) => addressOf(entry) === location.hash);
  return chosen || (timed.find((entry) => entry.kernels.length > 0) ?? timed.find((entry) => entry.ranks.length > 0));
}

function drawDetail() {
  const entry = addressedEntry();
  if (!entry) return show("detail");
  const facts = [
    spreadText(knownTime(entry)),
    ...Object.entries(entry.phases ?? {}).map(([name, phase]) => `${name} ${figure(phase.time_us.p50)} µs`),
    entry.skew_us !== null && `start skew ${figure(entry.skew_us)} µs`,
    entry.timer && `timer ${entry.timer}`,
    ...fieldTexts(entry.resolved),
  ];
  show(
    "detail",
    html("h2", {}, "Kernels and ranks"),
    html("h3", { tabindex: -1 }, `${entry.run.label}: `, breakable(entry.id)),
    html("p", {}, facts.filter(Boolean).join("; ")),
    slowestRank(entry),
    kernelTable(entry),
    entry.steps && stepTable(entry.steps),
    rankCharts(entry),
  );
}

function openDetail(entry) {
  if (location.hash !== addressOf(entry)) history.pushState(null, "", addressOf(entry));
  drawDetail();
  document.querySelector("#detail h3").focus({ preventScroll: true });
  document.getElementById("tooltip").hidden = true;
  document.getElementById("detail").scrollIntoView();
}
