// Clock offsets and expiries. Both sort hosts into bins that widen, since seconds and years matter alike.

const CLOCK_EDGES = [-DAY, -HOUR, -5 * MINUTE, -MINUTE, -5, 5, MINUTE, 5 * MINUTE, HOUR, DAY];
const EXPIRY_EDGES = [0, 7 * DAY, 30 * DAY, 90 * DAY, YEAR, 5 * YEAR];
const EXPIRY_TONES = ["error", "warning", "warning"];
const EXPIRY_KINDS = { certificate: "Certificates", ca: "CAs", crl: "CRLs", server: "Servers", control_plane: "Control plane" };

function intoBins(items, edges, valueOf) {
  const groups = groupBy(items, (item) => edges.filter((edge) => valueOf(item) >= edge).length);
  return [...edges, Infinity].map((to, index) => ({ from: edges[index - 1], to, members: groups.get(index) ?? [] }));
}

function ticks(edges, label) {
  return el("div", { className: "ticks", ariaHidden: "true" }, edges.map((edge) => el("span", {}, label(edge))));
}

function clockLabel({ from, to }) {
  if (from === undefined) return `Clock more than ${duration(to)} behind`;
  if (to === Infinity) return `Clock more than ${duration(from)} ahead`;
  if (to < 0) return `Clock ${duration(to)} to ${duration(from)} behind`;
  return from < 0 ? `Clock within ${duration(to)}` : `Clock ${duration(from)} to ${duration(to)} ahead`;
}

// The rules know each host's limit, so a bar takes its colour from their findings.
function clockTone(members) {
  const skews = members.flatMap((host) => host.findings.filter((finding) => finding.code === "clock_skew"));
  return SEVERITIES.find((severity) => skews.some((finding) => finding.severity === severity)) ?? "healthy";
}

function showClocks() {
  const measured = hosts.filter((host) => host.offset !== null);
  if (!measured.length) return fill("clocks", el("p", { className: "empty" }, "No clock could be measured."));
  const bins = intoBins(measured, CLOCK_EDGES, (host) => host.offset);
  const tallest = Math.max(...bins.map((bin) => bin.members.length));
  const bar = (bin) => {
    const count = bin.members.length;
    const height = `${(125 * Math.log1p(count)) / Math.log1p(tallest)}px`;
    const ariaLabel = `${clockLabel(bin)}: ${plural(count, "host")}`;
    return selector({ key: clockLabel(bin), label: clockLabel(bin) }, bin.members, { className: clockTone(bin.members), ariaLabel },
      number(count), el("span", { className: "bar", style: { height } }));
  };
  const unmeasured = hosts.length - measured.length;
  fill("clocks",
    el("div", { className: "bars" }, bins.map((bin) => (bin.members.length ? bar(bin) : el("span")))),
    ticks(CLOCK_EDGES, (edge) => signed(edge).replace(" min", "m").replace(" ", "")),
    el("p", { className: "muted" }, "Hosts behind are on the left. Heights are logarithmic.",
      unmeasured > 0 && ` ${plural(unmeasured, "host")} could not be measured.`));
}

function expiryLabel(kind, { from, to }) {
  if (from === undefined) return `${kind} that have expired`;
  if (to === Infinity) return `${kind} that expire in more than ${duration(from)}`;
  return `${kind} that expire ${from ? `in ${duration(from)} to` : "within"} ${duration(to)}`;
}

function expiryLane(kind, expiries) {
  const dot = (bin, index) => {
    // Many hosts hold the same CA or CRL, which counts once.
    const count = new Set(bin.members.map((expiry) => `${expiry.subject} ${expiry.not_after}`)).size;
    const label = expiryLabel(kind, bin);
    const properties = { className: EXPIRY_TONES[index] ?? "healthy", ariaLabel: `${label}: ${number(count)}` };
    return selector({ key: label, label }, bin.members.map((expiry) => expiry.host), properties,
      el("span", { className: "dot" }, number(count)));
  };
  const bins = intoBins(expiries, EXPIRY_EDGES, (expiry) => expiry.left);
  return el("div", { className: "lane" }, el("span", {}, kind),
    el("div", { className: "track" }, bins.map((bin, index) => (bin.members.length ? dot(bin, index) : el("span")))));
}

function showExpiries() {
  const expiries = hosts.flatMap((host) => host.expiries.map((expiry) => ({ ...expiry, host })));
  if (!expiries.length) return fill("expiries", el("p", { className: "empty" }, "No certificate could be read."));
  const byKind = groupBy(expiries, (expiry) => expiry.kind);
  fill("expiries",
    Object.entries(EXPIRY_KINDS).filter(([kind]) => kind !== "control_plane" || byKind.has(kind)).map(([kind, label]) => expiryLane(label, byKind.get(kind) ?? [])),
    el("div", { className: "lane" }, el("span"), ticks(EXPIRY_EDGES, (edge) => (edge ? duration(edge) : "now"))));
}
