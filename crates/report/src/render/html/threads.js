"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const [PROCESS, NUMBER, ROLE, AFFINITY] = [0, 1, 2, 3];

const exact = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const rounded = new Intl.NumberFormat("en", { maximumSignificantDigits: 3, maximumFractionDigits: 6, roundingPriority: "lessPrecision" });
const compact = new Intl.NumberFormat("en", { maximumSignificantDigits: 3, notation: "compact" });

function formatValue(value) {
  if (value === null) return "-";
  const size = Math.abs(value);
  return (size >= 1e6 ? compact : size >= 100 ? exact : rounded).format(value).replace("B", "G");
}

// The table holds one page of rows, so it is as quick for 100,000 threads as for 10.
function showThreadTable(chosenMeasure) {
  const PAGE = 25;
  const table = document.querySelector("#threads table");
  const fact = (name, key, text = (value) => value ?? "-") => ({ name, key, text });
  const measure = (source) => ({
    get name() { return source().name; },
    key: (index) => source().values[index],
    text: formatValue,
    numeric: true,
  });
  const times = data.measures.filter((one) => one.group === "Time");
  const process = (index) => data.processes[data.threads[index][PROCESS]];
  const columns = [
    fact("process", (index) => data.threads[index][PROCESS], (value) => data.processes[value][0]),
    fact("thread", (index) => data.threads[index][NUMBER], (value) => value ?? "several"),
    fact("host", (index) => process(index)[1]),
    fact("role", (index) => data.threads[index][ROLE]),
    fact("CPUs", (index) => data.threads[index][AFFINITY]),
    ...times.map((one) => measure(() => one)),
    measure(chosenMeasure),
  ];
  for (const column of columns) {
    const heading = table.tHead.rows[0].appendChild(document.createElement("th"));
    heading.scope = "col";
    heading.classList.toggle("number", Boolean(column.numeric));
    column.button = heading.appendChild(document.createElement("button"));
  }
  const order = data.threads.map((_, index) => index);
  let [matching, first, sorting] = [order, 0, null];

  function draw() {
    // The last column follows the heat map, unless the table has that measure anyway.
    const repeats = !chosenMeasure() || times.includes(chosenMeasure());
    const visible = repeats ? columns.slice(0, -1) : columns;
    columns.at(-1).button.parentNode.hidden = repeats;
    for (const column of visible) column.button.textContent = column.name;
    table.tBodies[0].replaceChildren();
    for (const index of matching.slice(first, first + PAGE)) {
      const row = table.tBodies[0].insertRow();
      for (const column of visible) {
        const cell = row.insertCell();
        cell.textContent = column.text(column.key(index));
        cell.classList.toggle("number", Boolean(column.numeric));
      }
    }
    const last = Math.min(first + PAGE, matching.length);
    const [from, to, all] = [Math.min(first + 1, last), last, matching.length].map(exact.format);
    byId("shown").textContent = `${from} to ${to} of ${all}`;
  }

  function select() {
    const wanted = byId("filter").value.trim().toLowerCase();
    const matches = data.processes.map((names) => names.join(" ").toLowerCase().includes(wanted));
    matching = order.filter((index) => matches[data.threads[index][PROCESS]]);
    first = 0;
    draw();
  }

  function sort(column, direction) {
    sorting = [column, direction];
    const keys = data.threads.map((_, index) => columns[column].key(index));
    order.sort((one, other) => (keys[one] === keys[other] ? 0 : compareKeys(keys[one], keys[other], direction)));
    select();
  }

  function turn(rows) {
    if (first + rows >= 0 && first + rows < matching.length) first += rows;
    draw();
  }

  sortOnHeadings(table, sort);
  byId("filter").addEventListener("input", select);
  byId("previous").addEventListener("click", () => turn(-PAGE));
  byId("next").addEventListener("click", () => turn(PAGE));
  byId("measure").addEventListener("change", () => (sorting?.[0] === columns.length - 1 ? sort(...sorting) : draw()));
  draw();
}

for (const [index, measure] of data.measures.entries()) {
  if (byId("measure").lastChild?.label !== measure.group) {
    byId("measure").appendChild(document.createElement("optgroup")).label = measure.group;
  }
  byId("measure").lastChild.append(new Option(measure.name, index));
}
const chosenMeasure = () => data.measures[byId("measure").value];
showThreadTable(chosenMeasure);
