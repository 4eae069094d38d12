// The top of the page: how many hosts are in which state, and why.

function headline(byStatus) {
  const count = (status) => byStatus.get(status)?.length ?? 0;
  const all = plural(hosts.length, "host");
  const share = (part, one, many) => `${number(part)} of ${all} ${part === 1 ? one : many}`;
  const unjudged = count("unreachable") + count("unknown");
  if (CONNECTIONS_ONLY && count("unreachable")) return `${number(count("unreachable"))} of ${all} cannot be reached`;
  if (CONNECTIONS_ONLY && !unjudged && hosts.length) return `${number(count("healthy"))} of ${all} can be reached`;
  if (count("broken")) {
    const rest = unjudged ? `, and ${number(unjudged)} could not be judged` : "";
    return `${share(count("broken"), "is", "are")} broken${rest}`;
  }
  if (unjudged) return `${number(unjudged)} of ${all} could not be judged`;
  if (count("warning")) return `${share(count("warning"), "is", "are")} at risk`;
  if (count("healthy")) return `${share(count("healthy"), "is", "are")} healthy`;
  return "No host was judged";
}

function showSummary() {
  const byStatus = groupBy(hosts, (host) => host.status);
  const groups = STATUSES.map((status) => [status, byStatus.get(status) ?? []]);
  fill("run", ["Enrolment report", report.playbook, moment(report.generated)].filter(Boolean).join(" \u00b7 "));
  fill("headline", headline(byStatus));
  fill("proportions", groups.map(([status, members]) =>
    members.length > 0 && el("span", { className: status, style: { flexGrow: members.length } })));
  fill("statuses", groups.map(([status, members]) =>
    selector(`Status: ${words(status)}`, members, { className: status, disabled: members.length === 0 },
      el("span", { className: "toned" }, number(members.length)), ` ${words(status)}`)));
}

function causeRow({ code, tone, members, count = members.length, title, explanation, advice }) {
  const figure = [el("b", {}, number(count)), count === 1 ? " host" : " hosts"];
  return el("article", { className: `cause ${tone}` },
    members.length
      ? selector(title, members, { className: "count", ariaLabel: `${title}: ${plural(count, "host")}` }, figure)
      : el("span", { className: "count" }, count > 0 && figure),
    el("div", {},
      el("h3", {}, title, " ", el("code", {}, `${code} \u00b7 ${tone}`)),
      el("p", { className: "muted" }, explanation)),
    el("p", {}, advice && [el("b", {}, "Next: "), advice]));
}

// One row for each code and severity: a skewed clock breaks one host and only endangers another.
function hostCauses() {
  const pairs = hosts.flatMap((host) => host.findings.map((finding) => ({ host, finding })));
  return [...groupBy(pairs, ({ finding }) => `${finding.severity} ${finding.code}`).values()].map((group) => {
    const { code, severity, message, advice } = group[0].finding;
    const known = catalogue.findings[code] ?? { title: words(code), explanation: message, advice };
    return { code, tone: severity, members: [...new Set(group.map(({ host }) => host))], ...known };
  });
}

function fleetCauses() {
  return report.fleet.map(({ code, severity, message, advice, hosts: count }) => {
    const title = catalogue.findings[code]?.title ?? words(code);
    return { code, tone: severity, members: [], count: count ?? 0, title, explanation: message, advice };
  });
}

function holds() {
  const pairs = hosts.flatMap((host) => host.held.map((hold) => ({ host, hold })));
  return [...groupBy(pairs, ({ hold }) => hold.code)].map(([code, group]) => ({
    code,
    tone: "held",
    members: [...new Set(group.map(({ host }) => host))],
    ...(catalogue.holds[code] ?? { title: words(code), explanation: group[0].hold.message }),
  }));
}

function showCauses() {
  const worstFirst = (a, b) =>
    SEVERITIES.indexOf(a.tone) - SEVERITIES.indexOf(b.tone) || b.members.length - a.members.length;
  const panel = (rows) => el("div", { className: "panel" }, rows.sort(worstFirst).map(causeRow));
  const titled = (title, rows) => (rows.length ? [el("h3", {}, title), panel(rows)] : []);
  const causes = [fleetCauses(), hostCauses()];
  const [fleet, problems] = causes.map((some) => some.filter((cause) => !isNote(cause.tone)));
  const notes = causes.flat().filter((cause) => isNote(cause.tone));
  fill("causes",
    titled("Across the fleet", fleet),
    fleet.length ? titled("On hosts", problems) : problems.length > 0 && panel(problems),
    fleet.length + problems.length === 0 && el("p", { className: "panel empty" }, "No errors or warnings."),
    titled("Repairs that are held", holds()),
    notes.length > 0 && el("details", {}, el("summary", {}, plural(notes.length, "note")), panel(notes)));
}
