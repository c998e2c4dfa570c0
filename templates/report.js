// Sorting and filtering. Everything else works without this.
for (const table of document.querySelectorAll(".scroll > table")) {
  const body = table.tBodies[0];
  if (body.rows.length < 2) continue;
  const headings = [...table.tHead.rows[0].cells];
  const words = new Intl.Collator("en", { numeric: true });
  headings.forEach((heading, column) => {
    const button = document.createElement("button");
    button.append(...heading.childNodes);
    heading.append(button);
    button.addEventListener("click", () => {
      const sorted = heading.getAttribute("aria-sort");
      const up = sorted ? sorted === "descending" : heading.classList.contains("t");
      const cells = [...body.rows].map((row) => row.cells[column]);
      const byValue = cells.some((cell) => cell.dataset.v);
      cells.sort((a, b) => {
        if (!byValue) return words.compare(a.textContent, b.textContent) * (up ? 1 : -1);
        if (!a.dataset.v || !b.dataset.v) return !a.dataset.v - !b.dataset.v;
        return (a.dataset.v - b.dataset.v) * (up ? 1 : -1);
      });
      body.replaceChildren(...cells.map((cell) => cell.parentNode));
      for (const other of headings) other.removeAttribute("aria-sort");
      heading.setAttribute("aria-sort", up ? "ascending" : "descending");
    });
  });
  if (!("filter" in table.dataset)) continue;
  const input = Object.assign(document.createElement("input"), { type: "search", placeholder: "Filter runs" });
  const status = document.createElement("output");
  input.setAttribute("aria-label", "Filter runs");
  table.parentNode.before(input, status);
  input.addEventListener("input", () => {
    const wanted = input.value.toLowerCase().split(/\s+/);
    for (const row of body.rows) row.hidden = !wanted.every((word) => row.textContent.toLowerCase().includes(word));
    const shown = [...body.rows].filter((row) => !row.hidden).length;
    status.value = shown < body.rows.length ? `${shown} of ${body.rows.length} runs. The total is of all runs.` : "";
  });
}
