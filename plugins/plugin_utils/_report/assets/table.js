// The host table. Only one page of rows exists at a time, so its cost does not grow with the fleet.

const PAGE_SIZE = 50;
const byText = new Intl.Collator("en", { numeric: true }).compare;

function repairState(host) {
  if (host.held.length) return `held: ${host.held.map((hold) => hold.code).join(", ")}`;
  if (host.done.length) return `${plural(host.done.length, "step")} done`;
  return host.plan.length ? `${plural(host.plan.length, "step")} planned` : null;
}

// A column's key is null where a host has no value. Those hosts sort last, in both directions.
const COLUMNS = [
  { title: "Host", key: (host) => host.name },
  {
    title: "Status",
    key: (host) => STATUSES.indexOf(host.status),
    cell: (host) => el("span", { className: `toned ${host.status}` }, words(host.status)),
  },
  {
    title: "Findings",
    key: (host) => host.findings[0]?.code ?? null,
    cell: (host) => host.findings.map(({ code, severity }) => el("code", { className: severity }, code)),
  },
  { title: "Clock", key: (host) => host.offset, cell: (host) => host.offset !== null && signed(host.offset) },
  {
    title: "First expiry",
    key: (host) => host.expiries[0]?.left ?? null,
    cell: (host) => host.expiries.length > 0 && relative(host.expiries[0].left),
  },
  { title: "Repair", key: repairState, cell: repairState },
].slice(0, CONNECTIONS_ONLY ? 3 : undefined);

const view = { column: COLUMNS[1], descending: false, selection: null, page: 0, sorted: [], matching: [] };
const search = document.getElementById("search");

function searchText(host) {
  const strings = (value) => (value && typeof value === "object" ? Object.values(value).flatMap(strings) : [value ?? ""]);
  const said = [...host.findings, ...host.held].map(({ code, message }) => [code, message]);
  host.text ??= strings([host.name, host.status, said, host.identities]).join("\n").toLowerCase();
  return host.text;
}

function sortHosts() {
  const direction = view.descending ? -1 : 1;
  const compare = (a, b) => {
    if (a.key === null || b.key === null) return (a.key === null) - (b.key === null);
    return direction * (typeof a.key === "string" ? byText(a.key, b.key) : a.key - b.key);
  };
  view.sorted = hosts.map((host) => ({ host, key: view.column.key(host) })).sort(compare).map(({ host }) => host);
  document.querySelectorAll("#hosts > thead th").forEach((heading, index) => {
    heading.ariaSort = COLUMNS[index] !== view.column ? null : view.descending ? "descending" : "ascending";
  });
  filterHosts();
}

function filterHosts() {
  const terms = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  view.matching = view.sorted.filter((host) =>
    (view.selection?.has(host) ?? true) && terms.every((term) => searchText(host).includes(term)));
  showPage(0);
}

function select(label, members) {
  view.selection = members && new Set(members);
  const chip = document.getElementById("selection");
  Object.assign(chip, { hidden: !members, textContent: `${label} \u00d7`, ariaLabel: `Remove the filter: ${label}` });
  // A count that was clicked must be the count that the table shows.
  if (members) search.value = "";
  filterHosts();
  const heading = document.getElementById("hosts-title");
  heading.focus({ preventScroll: true });
  heading.scrollIntoView();
}

function hostRow(host) {
  const opener = el("button", { type: "button", className: "name", ariaExpanded: "false" }, host.name);
  const row = el("tr", {}, el("th", { scope: "row" }, opener), COLUMNS.slice(1).map(({ cell }) => el("td", {}, cell(host))));
  opener.onclick = () => {
    const opening = opener.ariaExpanded === "false";
    opener.ariaExpanded = String(opening);
    if (opening) row.after(el("tr", { className: "detail" }, el("td", { colSpan: COLUMNS.length }, hostDetail(host))));
    else row.nextElementSibling.remove();
  };
  return row;
}

function showPage(page) {
  const total = view.matching.length;
  const last = Math.max(0, Math.ceil(total / PAGE_SIZE) - 1);
  view.page = Math.min(Math.max(page, 0), last);
  const first = view.page * PAGE_SIZE;
  const shown = view.matching.slice(first, first + PAGE_SIZE);
  document.querySelector("#hosts > tbody").replaceChildren(...shown.map(hostRow));
  fill("shown", total ? `${number(first + 1)} to ${number(first + shown.length)} of ${plural(total, "host")}` : "No host matches");
  // A button that is really disabled would lose the keyboard's focus.
  document.getElementById("previous").ariaDisabled = String(view.page === 0);
  document.getElementById("next").ariaDisabled = String(view.page === last);
}

function showTable() {
  const sortBy = (column) => {
    view.descending = column === view.column && !view.descending;
    view.column = column;
    sortHosts();
  };
  document.querySelector("#hosts > thead > tr").append(...COLUMNS.map((column) =>
    el("th", { scope: "col" }, el("button", { type: "button", onclick: () => sortBy(column) }, column.title))));
  search.oninput = filterHosts;
  document.getElementById("selection").onclick = () => select("", null);
  document.getElementById("previous").onclick = () => showPage(view.page - 1);
  document.getElementById("next").onclick = () => showPage(view.page + 1);
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === search || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    search.focus();
  });
  hosts.sort((a, b) => byText(a.name, b.name));
  sortHosts();
}
