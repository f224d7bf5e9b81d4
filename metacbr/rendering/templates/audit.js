// Gathers the reviewer's decisions into the file that "metacbr apply" reads.
(() => {
  const PAGE = 20; // Suspects or groups.
  const ids = ["search", "save", "count", "previous", "next", "place"];
  const [search, save, count, previous, next, place] = ids.map((id) => document.getElementById(id));
  const { columns, checksum, labels } = document.querySelector("footer").dataset;
  const articles = [...document.querySelectorAll("article")];
  const texts = articles.map((each) => each.querySelector("table").textContent.toLowerCase());
  const decisions = new Map(); // By row: the cells of its line.
  const storageKey = `metacbr audit ${checksum}`;
  let page = 0;
  let couldBeLost = false;

  // Other labels are offered only on demand, since there may be hundreds for each of many cases.
  function offerLabels(select) {
    if (select.querySelector("optgroup") || labels === "[]") return;
    const group = Object.assign(document.createElement("optgroup"), { label: "relabel as" });
    for (const [label, cell] of JSON.parse(labels)) group.append(new Option(label, `as ${cell}`));
    select.append(group);
  }

  // Shows a line's decision wherever its case stands: among the suspects, the duplicates or both.
  function show(row, line) {
    for (const select of document.querySelectorAll(`select[data-case^="[${row},"]`)) {
      const [, , , newLabel, , word] = line ?? [];
      const isSuggested = select.querySelector("[value=relabel]") && JSON.parse(select.dataset.case)[3] === newLabel;
      if (word === "relabel") offerLabels(select);
      select.value = word === "relabel" && !isSuggested ? `as ${newLabel}` : word ?? "";
      const article = select.closest("article");
      article.classList.toggle("decided", [...article.querySelectorAll("select")].some((each) => each.value));
    }
    count.textContent = `${decisions.size} decided`;
    save.disabled = !decisions.size;
  }

  function decide(select) {
    const [row, id, label, suggested] = JSON.parse(select.dataset.case);
    const chosen = select.value.startsWith("as ") ? select.value.slice(3) : null;
    const word = chosen === null ? select.value : "relabel";
    if (word) decisions.set(row, [row, id, label, chosen ?? suggested, checksum, word]);
    else decisions.delete(row);
    show(row, decisions.get(row));
    try {
      localStorage.setItem(storageKey, JSON.stringify([...decisions.values()]));
    } catch { // The browser's settings forbid it.
      couldBeLost = decisions.size > 0;
    }
  }

  function restore() {
    let lines = [];
    try {
      lines = JSON.parse(localStorage.getItem(storageKey)) ?? [];
    } catch { /* As above. */ }
    for (const line of lines) {
      // Another audit of the same file may show other cases, or have another target.
      const select = document.querySelector(`select[data-case^="[${line[0]},"]`);
      if (!select || JSON.parse(select.dataset.case)[2] !== line[2]) continue;
      decisions.set(line[0], line);
      show(line[0], line);
    }
  }

  function turnTo(wanted) {
    const words = search.value.toLowerCase().split(/\s+/);
    const found = articles.filter((_, at) => words.every((word) => texts[at].includes(word)));
    const last = Math.max(Math.ceil(found.length / PAGE) - 1, 0);
    page = Math.min(Math.max(wanted, 0), last);
    const shown = found.slice(page * PAGE, (page + 1) * PAGE);
    for (const article of articles) article.hidden = !shown.includes(article);
    for (const section of document.querySelectorAll("section:has(article)")) {
      section.hidden = !section.querySelector("article:not([hidden])");
    }
    place.textContent = `Page ${page + 1} of ${last + 1}`;
    previous.disabled = page === 0;
    next.disabled = page === last;
    return shown[0];
  }

  for (const select of document.querySelectorAll("select")) {
    select.addEventListener("pointerdown", () => offerLabels(select));
    select.addEventListener("focus", () => offerLabels(select));
    select.addEventListener("change", () => decide(select));
  }
  search.addEventListener("input", () => turnTo(0));
  previous.addEventListener("click", () => turnTo(page - 1).closest("section").scrollIntoView());
  next.addEventListener("click", () => turnTo(page + 1).closest("section").scrollIntoView());
  save.addEventListener("click", () => {
    const quoted = (cell) => `"${String(cell).replaceAll('"', '""')}"`;
    const lines = [JSON.parse(columns), ...decisions.values()].map((cells) => cells.map(quoted).join(","));
    const file = new Blob([`\ufeff${lines.join("\r\n")}\r\n`], { type: "text/csv" });
    Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download: "reviewed.csv" }).click();
    couldBeLost = false;
  });
  addEventListener("beforeunload", (event) => { if (couldBeLost) event.preventDefault(); });
  restore();
  turnTo(0);
})();
