// The table of every case, and its filter.

const throttlingReasons = ({ clocks }) => [...new Set((clocks?.throttled ?? []).flatMap((gpu) => gpu.reasons))];
const throttlingColumn = textColumn("throttled by", (entry) => [...throttlingReasons(entry), ...(entry.clocks?.throttling_unknown ? ["unknown"] : [])].join(", "));

const SIZE_IN_WORDS = /(?<![\w=.])(\d+(?:\.\d+)?)\s*(?:([kmgt])(?:i?b)?|b)(?!\w)/g;

// A size such as "256 MiB" or "4k" must be the case's own, as far as a rank count may round it. Any other word
// may stand anywhere in its row or among its settings, in any letter case.
function filterBy(query) {
  const sizes = [];
  const takeSize = (_, number, unit) => {
    sizes.push(number * 1024 ** (unit ? 1 + "kmgt".indexOf(unit) : 0));
    return " ";
  };
  const words = query.toLowerCase().replace(SIZE_IN_WORDS, takeSize).split(/\s+/);
  return ({ id, status, run, params, resolved }) => {
    const amounts = [params.size_bytes > 0 && sizeText(params.size_bytes), params.tokens && `${params.tokens} tokens`];
    const settings = [...Object.values(params), ...Object.values(resolved)].filter((value) => typeof value === "string");
    const text = [id, status, run.label, ...amounts.filter(Boolean), ...settings].join(" ").toLowerCase();
    return sizes.every((size) => Math.abs(params.size_bytes - size) <= size / 200) && words.every((word) => text.includes(word));
  };
}

let caseQuery = "";

function drawCases() {
  const columns = [
    runColumn,
    caseColumn,
    textColumn("status", (entry) => entry.status),
    numberColumn("size", (entry) => entry.params.size_bytes, sizeText),
    ...["p50", "min", "p99"].map((name) => numberColumn(`${name} (µs)`, (entry) => knownTime(entry)?.[name])),
    numberColumn("algbw (GB/s)", (entry) => entry.algbw_gb_s),
    numberColumn("busbw (GB/s)", (entry) => entry.busbw_gb_s),
    ...(allEntries.some((entry) => entry.tflop_s) ? [numberColumn("TFLOP/s", (entry) => entry.tflop_s)] : []),
    numberColumn("skew (µs)", (entry) => entry.skew_us),
    ...(allEntries.some((entry) => entry.clocks) ? [throttlingColumn] : []),
  ];
  const [count, holder] = [html("p", { role: "status" }), html("div")];
  const draw = () => {
    const [all, rows] = [shownEntries(), shownEntries().filter(filterBy(caseQuery))];
    const matches = rows.length > 0 ? `${rows.length} of ${all.length} match` : `None of the ${counted(all.length, "case")} matches`;
    count.textContent = caseQuery.trim() ? `${matches} "${caseQuery}".` : counted(all.length, "case");
    refill(holder, rows.length > 0 && table(columns, rows));
  };
  const input = ({ target }) => {
    caseQuery = target.value;
    draw();
  };
  draw();
  const filter = html("input", { class: "control", type: "search", value: caseQuery, placeholder: "Filter, as in: nccl 256 MiB", "aria-label": "Filter", input });
  show("cases", allEntries.length > 0 && [html("h2", {}, "Cases"), filter, count, holder]);
}
