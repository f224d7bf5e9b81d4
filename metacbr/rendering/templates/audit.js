// Gathers the reviewer's decisions into the file that "metacbr apply" reads.
(() => {
  const [search, save, count] = ["search", "save", "count"].map((id) => document.getElementById(id));
  const { columns, checksum, labels } = document.querySelector("footer").dataset;
  const articles = [...document.querySelectorAll("article")];
  const texts = articles.map((each) => each.querySelector("table").textContent.toLowerCase());
  const decisions = new Map(); // By row: the cells of its line.
  let unsaved = false;

  // Other labels are offered only on demand, since there may be hundreds for each of many cases.
  function offerLabels(select) {
    if (select.querySelector("optgroup") || labels === "[]") return;
    const group = Object.assign(document.createElement("optgroup"), { label: "relabel as" });
    for (const [label, cell] of JSON.parse(labels)) group.append(new Option(label, `as ${cell}`));
    select.append(group);
  }

  function decide(select) {
    const [row, id, label, suggested] = JSON.parse(select.dataset.case);
    const chosen = select.value.startsWith("as ") ? select.value.slice(3) : null;
    const word = chosen === null ? select.value : "relabel";
    if (word) decisions.set(row, [row, id, label, chosen ?? suggested, checksum, word]);
    else decisions.delete(row);
    // A case may stand both among the suspects and among the duplicates.
    for (const twin of document.querySelectorAll(`select[data-case^="[${row},"]`)) {
      if (twin === select) continue;
      offerLabels(twin);
      const hasSuggestion = twin.querySelector("[value=relabel]");
      twin.value = select.value === "relabel" && !hasSuggestion ? `as ${suggested}` : select.value;
    }
    for (const article of articles) {
      article.classList.toggle("decided", [...article.querySelectorAll("select")].some((each) => each.value));
    }
    count.textContent = `${decisions.size} decided`;
    save.disabled = !decisions.size;
    unsaved = decisions.size > 0;
  }

  for (const select of document.querySelectorAll("select")) {
    select.addEventListener("pointerdown", () => offerLabels(select));
    select.addEventListener("focus", () => offerLabels(select));
    select.addEventListener("change", () => decide(select));
  }
  search.addEventListener("input", () => {
    const words = search.value.toLowerCase().split(/\s+/);
    articles.forEach((each, at) => { each.hidden = !words.every((word) => texts[at].includes(word)); });
  });
  save.addEventListener("click", () => {
    const quoted = (cell) => `"${String(cell).replaceAll('"', '""')}"`;
    const lines = [JSON.parse(columns), ...decisions.values()].map((cells) => cells.map(quoted).join(","));
    const file = new Blob([`\ufeff${lines.join("\r\n")}\r\n`], { type: "text/csv" });
    Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download: "reviewed.csv" }).click();
    unsaved = false;
  });
  addEventListener("beforeunload", (event) => { if (unsaved) event.preventDefault(); });
})();
