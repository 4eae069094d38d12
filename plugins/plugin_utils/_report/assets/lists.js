// Two lists that grow on request: what ends when, and the names at the CA that the inventory lacks.

const FIRST_ROWS = 8, MORE_ROWS = 100;
const VERDICTS = { dead: "error", unknown: "unknown", in_inventory: "info", alive: "healthy" };

function growingTable(id, headings, items, cellsOf) {
  const body = el("tbody");
  const more = el("button", { type: "button", className: "more" });
  const grow = (count) => {
    const next = items.slice(body.rows.length, body.rows.length + count);
    body.append(...next.map((item) => el("tr", {}, cellsOf(item).map((cell) => el("td", {}, cell)))));
    const left = items.length - body.rows.length;
    Object.assign(more, { hidden: left === 0, textContent: left > MORE_ROWS ? `Show ${MORE_ROWS} more of ${number(left)}` : `Show ${left} more` });
  };
  more.onclick = () => grow(MORE_ROWS);
  grow(FIRST_ROWS);
  const head = el("thead", {}, el("tr", {}, headings.map((heading) => el("th", { scope: "col" }, heading))));
  return el("div", { className: "panel" }, el("table", { id, className: "list" }, head, body), more);
}

// Many hosts hold the same CA or CRL, which is listed once.
function showExpiryList() {
  const held = hosts.flatMap((host) => host.expiries.map((expiry) => ({ ...expiry, host })));
  const groups = [...groupBy(held, ({ kind, subject, not_after: end }) => `${kind} ${subject} ${end}`)];
  groups.sort((a, b) => a[1][0].left - b[1][0].left);
  const cellsOf = ([key, group]) => {
    const { kind, subject, not_after: end, left } = group[0];
    const members = [...new Set(group.map(({ host }) => host))];
    const tone = EXPIRY_TONES[EXPIRY_EDGES.filter((edge) => left >= edge).length];
    return [
      end.slice(0, 10),
      el("span", { className: tone ? `toned ${tone}` : "" }, relative(left)),
      EXPIRY_NAMES[kind] ?? kind,
      subject,
      members.length > 1
        ? selector({ key, label: `Hosts that hold ${subject}` }, members, { className: "host" }, plural(members.length, "host"))
        : hostLink(members[0]),
    ];
  };
  showSection("by-date", groups.length > 0 && growingTable("dates", ["Ends", "When", "What", "Subject", "Held by"], groups, cellsOf));
}

function showUnlisted() {
  const rank = ({ verdict }) => Object.keys(VERDICTS).indexOf(verdict);
  const names = [...report.unlisted ?? []].sort((a, b) => rank(a) - rank(b));
  if (!names.length) return;
  const counts = [...groupBy(names, ({ verdict }) => verdict)].map(([verdict, same]) => `${number(same.length)} ${words(verdict)}`);
  const cellsOf = ({ name, verdict, last_heard: heard, reason }) =>
    [name, el("span", { className: `toned ${VERDICTS[verdict] ?? "info"}` }, words(verdict)), heard?.slice(0, 10), reason];
  showSection("unlisted",
    el("p", { className: "muted" }, prose(`${counts.join(", ")}. \`unlisted.csv\` has them all, and \`dead-names.yml\` hands the dead ones to the decommission playbook.`)),
    growingTable("names", ["Name", "Verdict", "Last heard", "Why"], names, cellsOf));
}
