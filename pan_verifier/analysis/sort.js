const headers = [...document.querySelectorAll("thead th")];
const collator = new Intl.Collator(undefined, { numeric: true });
headers.forEach((header, column) => {
  header.querySelector("button").addEventListener("click", () => {
    const ascending = header.getAttribute("aria-sort") !== "ascending";
    headers.forEach((other) => other.removeAttribute("aria-sort"));
    header.setAttribute("aria-sort", ascending ? "ascending" : "descending");
    const body = document.querySelector("tbody");
    const key = (row) => row.cells[column].dataset.key ?? row.cells[column].textContent;
    const order = (a, b) => collator.compare(key(a), key(b)) * (ascending ? 1 : -1);
    body.append(...[...body.rows].sort(order));
  });
});
