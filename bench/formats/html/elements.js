// Elements, numbers and sortable tables. Text reaches the page only as text nodes and attribute values.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) {
    if (child !== null && child !== undefined && child !== false) node.append(child);
  }
  return node;
}

const SVG = document.getElementById("namespace").namespaceURI;
const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) => fill(document.createElementNS(SVG, tag), attributes, children);

function refill(node, ...children) {
  node.replaceChildren();
  fill(node, {}, children);
}

const show = (id, ...children) => refill(document.getElementById(id), children);
const showTable = (id, title, columns, rows) => show(id, rows.length > 0 && [html("h2", {}, title), table(columns, rows)]);

function figure(value) {
  if (!Number.isFinite(value)) return "";
  return String(Math.abs(value) >= 1000 ? Math.round(value) : Number(value.toPrecision(4)));
}

const percentText = (share) => (Number.isFinite(share) ? `${share > 0 ? "+" : ""}${(100 * share).toFixed(1)}%` : "");
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

// An id may wrap after any of its slashes.
const breakable = (id) => id.split(/(?<=\/)/).flatMap((part) => [part, html("wbr")]);

function sizeText(bytes) {
  const unit = Math.max(0, Math.min(4, Math.floor(Math.log2(bytes) / 10)));
  return `${figure(bytes / 1024 ** unit)} ${["B", "KiB", "MiB", "GiB", "TiB"][unit]}`;
}

const fieldTexts = (fields) => Object.entries(fields).map((field) => field.join(" "));
const naturally = new Intl.Collator("en", { numeric: true }).compare;

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

// A column has a `title` and a `value` to sort by, and may have a `cell` to show in the value's place.
const textColumn = (title, value, cell) => ({ title, value, cell });
const numberColumn = (title, value, format = figure) => ({
  title,
  value,
  numeric: true,
  cell: (row) => (Number.isFinite(value(row)) ? format(value(row)) : ""),
});

function sortRows(rows, column, sign) {
  const empty = (row) => (column.numeric ? !Number.isFinite(column.value(row)) : !column.value(row));
  const order = column.numeric ? (a, b) => a - b : naturally;
  const filled = rows.filter((row) => !empty(row));
  return filled.sort((a, b) => sign * order(column.value(a), column.value(b))).concat(rows.filter(empty));
}

// Long text may break anywhere, so that it fits on paper, but keeps a column that is wide enough to read.
function tableCell(column, row) {
  const cell = html("td", {}, (column.cell ?? column.value)(row));
  if (column.numeric) cell.className = "number";
  else if (cell.textContent.length > 18) cell.className = "long";
  return cell;
}

// A screen shows `inSight` rows until the reader asks for the rest. Paper has them all.
function table(columns, rows, inSight = 25) {
  const MOST_ROWS = 2000;
  const body = html("tbody");
  const draw = (sorted) => {
    const line = (row, i) => html("tr", i < inSight ? {} : { class: "more" }, columns.map((column) => tableCell(column, row)));
    body.replaceChildren(...sorted.slice(0, MOST_ROWS).map(line));
  };
  const headings = columns.map((column, i) => {
    const sort = () => {
      const sign = headings[i].getAttribute("aria-sort") === "ascending" ? -1 : 1;
      for (const heading of headings) heading.removeAttribute("aria-sort");
      headings[i].setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      draw(sortRows(rows, column, sign));
    };
    return html("th", { ...(column.numeric && { class: "number" }), click: sort }, html("button", {}, column.title));
  });
  const showAll = ({ target }) => {
    body.classList.add("whole");
    target.remove();
  };
  draw(rows);
  return [
    html("div", { class: "table" }, html("table", {}, html("thead", {}, html("tr", {}, headings)), body)),
    rows.length > inSight && html("button", { class: "show-all", click: showAll }, `Show all ${Math.min(rows.length, MOST_ROWS)} rows`),
    rows.length > MOST_ROWS && html("p", {}, `The first ${MOST_ROWS} of ${rows.length} rows. Sorting covers all of them.`),
  ];
}
