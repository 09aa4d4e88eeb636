"use strict";

// A link to a folded step or run opens it, and gives it the keyboard.
function reveal() {
  const target = document.getElementById(location.hash.slice(1));
  if (!target) return;
  for (let fold = target.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
  (target.querySelector(":scope > summary") || target).focus();
  target.scrollIntoView();
}
addEventListener("hashchange", reveal);
reveal();

// A step that a proof names is a link, if the page has it.
for (const detail of document.querySelectorAll(".detail, .detail li")) {
  const run = detail.closest(".run");
  for (const text of [...detail.childNodes].filter((node) => node instanceof Text)) {
    const pieces = text.data.split(/\b([Ss]tep \d+)/).map((piece, index) => {
      const id = `${run ? `${run.id}-` : ""}step-${piece.slice(5)}`;
      if (index % 2 === 0 || !document.getElementById(id)) return piece;
      return Object.assign(document.createElement("a"), { href: `#${id}`, textContent: piece });
    });
    text.replaceWith(...pieces);
  }
}

const table = document.getElementById("runs");
if (table) {
  const body = table.tBodies[0];
  const rows = [...body.rows];
  const headers = [...table.tHead.rows[0].cells];
  const collator = new Intl.Collator(undefined, { numeric: true });
  const compare = (a, b) =>
    "order" in a.dataset ? a.dataset.order - b.dataset.order : collator.compare(a.textContent, b.textContent);

  headers.forEach((header, column) =>
    header.addEventListener("click", () => {
      const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
      for (const other of headers) other.removeAttribute("aria-sort");
      header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      body.append(...rows.sort((a, b) => sign * compare(a.cells[column], b.cells[column])));
    }),
  );

  const filter = document.querySelector(".filter");
  filter.hidden = false;
  filter.addEventListener("input", (event) => {
    const words = event.target.value.toLowerCase().split(/\s+/);
    for (const row of rows) row.hidden = !words.every((word) => row.textContent.toLowerCase().includes(word));
    filter.querySelector("output").value = `${rows.filter((row) => !row.hidden).length} of ${rows.length}`;
  });
}
