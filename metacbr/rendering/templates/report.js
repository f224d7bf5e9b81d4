// The deleted cases travel as gzipped JSON, one array for each column.
(async () => {
  const [search, count, more, table, packed] =
    ["search", "count", "more", "deleted", "rows"].map((id) => document.getElementById(id));
  const bytes = Uint8Array.from(atob(packed.textContent), (character) => character.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  const columns = await new Response(stream).json();
  const rows = (columns[0] || []).map((_, at) => columns.map((column) => column[at]));
  const texts = rows.map((row) => row.join(" ").toLowerCase());
  const page = Number(table.dataset.page);
  let limit = page;

  function show() {
    const query = search.value.trim().toLowerCase();
    const words = query.split(/\s+/);
    const found = rows.filter((_, at) => words.every((word) => texts[at].includes(word)));
    // The case with just this id comes before those that only mention it.
    const exact = found.findIndex((row) => row[0].toLowerCase() === query);
    if (exact > 0) found.unshift(...found.splice(exact, 1));
    const body = table.tBodies[0];
    body.replaceChildren();
    for (const row of found.slice(0, limit)) {
      const line = body.insertRow();
      for (const cell of row) line.insertCell().textContent = cell;
    }
    count.textContent = `${found.length.toLocaleString("en")} of ${rows.length.toLocaleString("en")} cases`;
    more.hidden = found.length <= limit;
  }

  search.addEventListener("input", () => { limit = page; show(); });
  more.addEventListener("click", () => { limit += 10 * page; show(); });
  show();
})();
