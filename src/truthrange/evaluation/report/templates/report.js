"use strict";
// The page is complete without this: it adds sorting and the saving of figures.

function sortBy(heading) {
  const body = heading.closest("table").tBodies[0];
  const now = heading.getAttribute("aria-sort");
  const descending = now ? now === "ascending" : "descending" in heading.dataset;
  const numeric = heading.classList.contains("number");
  const words = new Intl.Collator("en", { numeric: true });
  const key = (row) => {
    const cell = row.cells[heading.cellIndex];
    return numeric ? JSON.parse(cell.dataset.value ?? "null") : cell.textContent.trim();
  };
  const keyed = [...body.rows].map((row) => [key(row), row]);
  keyed.sort(([a], [b]) => {
    if (a === null || b === null) return (a === null) - (b === null);
    const order = numeric ? (a > b) - (a < b) : words.compare(a, b);
    return descending ? -order : order;
  });
  body.append(...keyed.map(([, row]) => row));
  for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
}

function button(onClick, ...content) {
  const made = document.createElement("button");
  made.type = "button";
  made.append(...content);
  made.addEventListener("click", onClick);
  return made;
}

function save(figure) {
  const drawing = new XMLSerializer().serializeToString(figure.querySelector("svg"));
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([drawing], { type: "image/svg+xml" }));
  link.download = `${figure.dataset.file}.svg`;
  link.click();
}

for (const heading of document.querySelectorAll("thead th")) {
  heading.append(button(() => sortBy(heading), ...heading.childNodes));
}
for (const figure of document.querySelectorAll("figure[data-file]")) {
  figure.querySelector(".files").append(button(() => save(figure), "SVG"));
}
