// The host table. Only one page of rows exists at a time, so its cost does not grow with the fleet.

const PAGE_SIZE = 50;
const byText = new Intl.Collator("en", { numeric: true }).compare;

function repairState(host) {
  if (isRetired(host)) return "retired";
  const state = workState(host);
  return state && host.goal ? `${host.goal} \u00b7 ${state}` : state;
}

function workState(host) {
  if (host.held.length) return `held: ${host.held.map((hold) => hold.code).join(", ")}`;
  if (hasFailed(host)) return "failed";
  if (host.done.length) return `${plural(host.done.length, "step")} done`;
  if (host.deferred) return "left for a later run";
  if (host.plan.length) return `${plural(host.plan.length, "step")} planned`;
  return whyLeftAlone(host) && "left alone";
}

function statusCell(host) {
  return [
    el("span", { className: `toned ${host.status}` }, isRetired(host) && host.status === "healthy" ? "retired" : words(host.status)),
    host.kept === true && host.checked && el("span", { className: "muted age" }, ` ${ago(host.checked)}`),
  ];
}

function findingCode(finding) {
  const mark = (finding.ignored === true && " (ignored)") || (report.previous && finding.new === true && " (new)");
  return el("code", { className: toneOf(finding) }, finding.code, mark);
}

function firstExpiry({ expiries: [first] }) {
  return first && `${EXPIRY_NAMES[first.kind] ?? first.kind} ${relative(first.left)}`;
}

// A column's key is null where a host has no value. Those hosts sort last, in both directions.
const COLUMNS = [
  { id: "host", title: "Host", key: (host) => host.name },
  {
    id: "status",
    title: "Status",
    key: (host) => STATUSES.indexOf(host.status),
    cell: statusCell,
  },
  {
    id: "findings",
    title: "Findings",
    key: (host) => host.findings[0]?.code ?? null,
    cell: (host) => host.findings.map(findingCode),
  },
  { id: "clock", title: "Clock", key: (host) => host.offset, cell: (host) => host.offset !== null && signed(host.offset) },
  { id: "expiry", title: "First expiry", key: (host) => host.expiries[0]?.left ?? null, cell: firstExpiry },
  { id: "repair", title: "Repair", key: repairState, cell: repairState },
].slice(0, CONNECTIONS_ONLY ? 3 : undefined);

const search = document.getElementById("search");
const table = { order: null, sorted: [], matching: [], page: 0 };

function sortHosts(column, descending) {
  const compare = (a, b) => {
    if (a.key === null || b.key === null) return (a.key === null) - (b.key === null);
    return (descending ? -1 : 1) * (typeof a.key === "string" ? byText(a.key, b.key) : a.key - b.key);
  };
  table.sorted = hosts.map((host) => ({ host, key: column.key(host) })).sort(compare).map(({ host }) => host);
  document.querySelectorAll("#hosts > thead th").forEach((heading, index) => {
    const direction = descending ? "descending" : "ascending";
    heading.ariaSort = COLUMNS[index] === column ? direction : null;
  });
}

function openerOf(name) {
  return [...document.querySelectorAll(".name")].find((opener) => opener.textContent === name);
}

function hostRows(host, isOpen) {
  const opener = el("button", { type: "button", className: "name", ariaExpanded: String(isOpen) }, host.name);
  opener.onclick = () => {
    const others = currentView().getAll("open").filter((name) => name !== host.name);
    const hadFocus = document.activeElement === opener;
    changeView({ open: isOpen ? others : [...others, host.name] });
    if (hadFocus) openerOf(host.name).focus();
  };
  // It is made once, so that evidence which the reader has opened stays open, on paper too.
  if (isOpen) host.detail ??= el("tr", { className: "detail" }, el("td", { colSpan: COLUMNS.length }, hostDetail(host)));
  const cells = COLUMNS.slice(1).map(({ cell }) => el("td", {}, cell(host)));
  return present([
    el("tr", { className: isOpen ? "open" : "" }, el("th", { scope: "row" }, opener), cells),
    isOpen && host.detail,
  ]);
}

// On paper there are no pages to turn.
function showRows({ all = false } = {}) {
  const total = table.matching.length;
  const first = all ? 0 : table.page * PAGE_SIZE;
  const shown = table.matching.slice(first, all ? total : first + PAGE_SIZE);
  const open = new Set(currentView().getAll("open"));
  const body = el("tbody");
  for (const host of shown) body.append(...hostRows(host, open.has(host.name)));
  document.querySelector("#hosts > tbody").replaceWith(body);
  fill("shown", total ? `${number(first + 1)} to ${number(first + shown.length)} of ${plural(total, "host")}` : "No host matches");
}

function showView() {
  const view = currentView();
  const order = view.get("sort") ?? "status";
  if (order !== table.order) {
    table.order = order;
    sortHosts(COLUMNS.find(({ id }) => id === order.replace(/^-/, "")) ?? COLUMNS[1], order.startsWith("-"));
  }

  const key = view.get("show");
  // A link from another report may name a count that this one lacks, and must not then show every host.
  const selection = key === null ? null : selections.get(key) ?? { label: key, members: new Set() };
  Object.assign(document.getElementById("selection"), {
    hidden: !selection,
    textContent: `${selection?.label} \u00d7`,
    ariaLabel: `Remove the filter: ${selection?.label}`,
  });
  if (search.value !== (view.get("q") ?? "")) search.value = view.get("q") ?? "";
  table.matching = searchAmong(table.sorted.filter((host) => selection?.members.has(host) ?? true), search.value);

  const last = Math.max(0, Math.ceil(table.matching.length / PAGE_SIZE) - 1);
  table.page = Math.min(Math.max((parseInt(view.get("page"), 10) || 1) - 1, 0), last);
  // A button that is really disabled would lose the keyboard's focus.
  document.getElementById("previous").ariaDisabled = String(table.page === 0);
  document.getElementById("next").ariaDisabled = String(table.page === last);
  showRows();
}

// A link names the host, and that outranks a page or a filter on which this report no longer has it.
function turnToOpenHost() {
  const host = hostsByName.get(currentView().getAll("open").at(-1));
  if (!host) return;
  if (!table.matching.includes(host)) changeView({ show: null, q: null }, { replace: true });
  changeView({ page: Math.floor(table.matching.indexOf(host) / PAGE_SIZE) + 1 }, { replace: true });
}

function goToOpenHost() {
  const opener = currentView().getAll("open").map(openerOf).findLast(Boolean);
  opener?.focus({ preventScroll: true });
  opener?.closest("tr").scrollIntoView();
  return Boolean(opener);
}

// After a load, a link, Back or Forward. Only an entry that the page has made itself has a state.
function arrive() {
  showView();
  if (!history.state) turnToOpenHost();
  if (goToOpenHost()) return;
  if (location.hash.length > 1) goToHosts();
  else scrollTo(0, 0);
}

function saveLimit() {
  const href = URL.createObjectURL(new Blob([`${limitOf(table.matching, "\n")}\n`], { type: "text/plain" }));
  el("a", { href, download: "limit.txt" }).click();
}

function showTable() {
  const sortBy = ({ id }) => changeView({ sort: table.order === id ? `-${id}` : id, page: null });
  document.querySelector("#hosts > thead > tr").append(...COLUMNS.map((column) =>
    el("th", { scope: "col" }, el("button", { type: "button", onclick: () => sortBy(column) }, column.title))));
  search.oninput = () => changeView({ q: search.value || null, page: null }, { isTyping: true });
  const clicks = {
    selection: () => { changeView({ show: null, page: null }); goToHosts(); },
    previous: () => changeView({ page: Math.max(table.page, 1) }),
    next: () => changeView({ page: table.page + 2 }),
    copy: (event) => copy(limitOf(table.matching, ","), event.target),
    save: saveLimit,
    skip: (event) => { event.preventDefault(); search.focus(); },
  };
  for (const [id, onclick] of Object.entries(clicks)) document.getElementById(id).onclick = onclick;
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === search || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    search.focus();
  });
  // The browser would scroll to where rows were that are no longer drawn.
  history.scrollRestoration = "manual";
  addEventListener("popstate", arrive);
  // A listener for the print medium would fire while Chromium counts the pages, and cut the table short.
  addEventListener("beforeprint", () => showRows({ all: true }));
  addEventListener("afterprint", () => showRows());

  hosts.sort((a, b) => byText(a.name, b.name));
  arrive();
}
