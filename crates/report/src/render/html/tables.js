"use strict";

const collator = new Intl.Collator("en", { numeric: true });

// Orders two keys; what is unknown comes last in either direction.
function compareKeys(one, other, direction) {
  if (one === null || other === null) return (one === null) - (other === null);
  return direction * (typeof one === "number" ? one - other : collator.compare(one, other));
}

// Calls sort(column, direction) when a heading's button is pressed. Numbers start with the greatest.
function sortOnHeadings(table, sort) {
  table.tHead.addEventListener("click", (event) => {
    const heading = event.target.closest("th");
    if (!heading) return;
    const before = heading.getAttribute("aria-sort");
    const descending = before ? before === "ascending" : heading.classList.contains("number");
    for (const other of table.tHead.rows[0].cells) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
    sort(heading.cellIndex, descending ? -1 : 1);
  });
}

for (const table of document.querySelectorAll("table.sortable")) {
  sortOnHeadings(table, (column, direction) => {
    const key = (cell) => {
      if (!cell.classList.contains("number")) return cell.textContent.trim();
      return "value" in cell.dataset ? Number(cell.dataset.value) : null;
    };
    const rows = Array.from(table.tBodies[0].rows, (row) => [key(row.cells[column]), row]);
    rows.sort((one, other) => compareKeys(one[0], other[0], direction));
    for (const [, row] of rows) table.tBodies[0].append(row);
  });
}
