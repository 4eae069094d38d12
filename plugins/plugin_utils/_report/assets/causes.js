// The top of the page: how many hosts are in which state, and why.

const RUN_NAMES = {
  diagnose: "Diagnosis", repair: "Repair", decommission: "Retirement", approve_csrs: "Approval of requests",
  check_connection: "Connection check", merge_reports: "Merged report", renew_authority: "Renewal of the authority",
};
const ADVICE_SHOWN = 3;

function headline(byStatus) {
  const count = (status) => byStatus.get(status)?.length ?? 0;
  const all = plural(hostsOfRun.length, "host");
  const share = (part, one, many) => `${number(part)} of ${all} ${part === 1 ? one : many}`;
  const unjudged = count("unreachable") + count("unknown");
  if (report.playbook === "decommission" && !unjudged) {
    const names = plural(hostsOfRun.length, "name");
    if (report.dry_run) return `${number(hostsOfRun.filter(isReady).length)} of ${names} would be retired`;
    return `${number(hostsOfRun.filter(isRetired).length)} of ${names} retired`;
  }
  if (report.playbook === "approve_csrs" && !unjudged) return approvalHeadline();
  if (CONNECTIONS_ONLY && count("unreachable")) return `${number(count("unreachable"))} of ${all} cannot be reached`;
  if (CONNECTIONS_ONLY && !unjudged && hostsOfRun.length) return `${number(count("healthy"))} of ${all} can be reached`;
  if (count("broken")) {
    const rest = unjudged ? `, and ${number(unjudged)} could not be judged` : "";
    return `${share(count("broken"), "is", "are")} broken${rest}`;
  }
  if (unjudged) return `${number(unjudged)} of ${all} could not be judged`;
  if (count("warning")) return `${share(count("warning"), "is", "are")} at risk`;
  if (count("healthy")) return `${share(count("healthy"), "is", "are")} healthy`;
  return "No host was judged";
}

// A fault of the authority outranks the hosts' own, unless it only warns and they are worse off.
function worstFirst(byStatus) {
  const ofHosts = headline(byStatus);
  const faults = report.fleet.filter((finding) => !isNote(toneOf(finding)) && (IS_DIAGNOSIS || !finding.kept));
  const worst = faults.find(({ severity }) => severity === "error") ?? faults[0];
  // A request that waits is already counted there.
  if (!worst || report.playbook === "approve_csrs") return ofHosts;
  const title = titleOf(worst.code);
  const areWorse = worst.severity !== "error" && ["broken", "unreachable", "unknown"].some((status) => byStatus.has(status));
  return areWorse ? `${ofHosts}. ${title}` : `${title}. ${ofHosts}`;
}

function workLinks() {
  const groups = [
    ["done", "changed", "healthy", (host) => host.done.length > 0],
    ["planned", report.dry_run ? "would be changed" : "with a repair planned", "unknown", isReady],
    ["held", "held", "held", (host) => host.held.length > 0],
    ["deferred", "left for a later run", "info", (host) => host.deferred === true],
  ];
  const kept = ["kept", "not in this run", "info", hosts.filter((host) => host.kept === true)];
  const ofRun = groups.map(([key, label, className, belongs]) => [key, label, className, hostsOfRun.filter(belongs)]);
  return [...ofRun, kept].map(([key, label, className, members]) => {
    return members.length > 0 && selector({ key, label: `Hosts ${label}` }, members, { className },
      el("span", { className: "toned" }, number(members.length)), ` ${label}`);
  });
}

function stepsDone() {
  const byStep = groupBy(hosts.flatMap((host) => host.done), ({ step }) => step);
  return [...byStep].map(([step, done]) => `${step} ${number(done.length)}`).join(", ");
}

function showSummary() {
  const byStatus = groupBy(hostsOfRun, (host) => host.status);
  const groups = STATUSES.map((status) => [status, byStatus.get(status) ?? []]);
  const kind = `${RUN_NAMES[report.playbook] ?? "Enrolment report"}${report.dry_run ? " (dry run)" : ""}`;
  document.title = `${kind}: ${worstFirst(byStatus)} \u00b7 ${moment(report.generated)}`;
  fill("run", `${kind} \u00b7 ${moment(report.generated)}`);
  fill("headline", worstFirst(byStatus));
  fill("work",
    report.dry_run === true && el("b", {}, "This was a dry run. Nothing was changed."),
    stepsDone() && [el("b", {}, "Steps done: "), stepsDone()]);
  fill("proportions", groups.map(([status, members]) =>
    members.length > 0 && el("span", { className: status, style: { flexGrow: members.length } })));
  fill("statuses",
    groups.map(([status, members]) => {
      const figure = [el("span", { className: "toned" }, number(members.length)), ` ${words(status)}`];
      if (!members.length) return el("span", { className: "none" }, figure);
      return selector({ key: status, label: `Status: ${words(status)}` }, members, { className: status }, figure);
    }),
    workLinks());
}

// The findings' own advice, since a rule may know better than the catalogue. The commonest comes first.
function adviceLines(advice) {
  const variants = [...groupBy(advice.filter(Boolean), (text) => text)].sort((a, b) => b[1].length - a[1].length);
  const lines = variants.slice(0, ADVICE_SHOWN).map(([text, same]) => el("p", {},
    el("b", {}, variants.length > 1 ? `Next, for ${plural(same.length, "host")}: ` : "Next: "), prose(text, { copyable: true })));
  return [...lines, variants.length > ADVICE_SHOWN && el("p", { className: "muted" }, "Open the other hosts for theirs.")];
}

function causeRow({ code, tone, members, count = members.length, title, explanation, advice }) {
  const figure = [el("b", {}, number(count)), count === 1 ? " host" : " hosts"];
  const properties = { className: "count", ariaLabel: `${title}: ${plural(count, "host")}` };
  return el("article", { className: `cause ${tone}` },
    members.length
      ? selector({ key: `${code}.${tone}`, label: title }, members, properties, figure)
      : el("span", { className: "count" }, count > 0 && figure),
    el("div", {},
      el("h3", {}, title, " ", el("code", {}, `${code} \u00b7 ${tone}`)),
      el("p", { className: "muted" }, prose(explanation))),
    el("div", {}, adviceLines(advice), tone !== "info" && tone !== "held" && repairOffer(members)));
}

// One row for each code and severity: a skewed clock breaks one host and only endangers another.
function hostCauses() {
  const pairs = hosts.flatMap((host) => host.findings.map((finding) => ({ host, finding })));
  return [...groupBy(pairs, ({ finding }) => `${toneOf(finding)} ${finding.code}`).values()].map((group) => {
    const { code, message } = group[0].finding;
    const known = catalogue.findings[code] ?? { title: words(code), explanation: message };
    const members = [...new Set(group.map(({ host }) => host))];
    return { code, tone: toneOf(group[0].finding), members, ...known, advice: group.map(({ finding }) => finding.advice) };
  });
}

function fleetCauses() {
  return report.fleet.map((finding) => {
    const { code, message, advice, hosts: count } = finding;
    const explanation = finding.kept && finding.checked ? `${message} (Last looked for ${ago(finding.checked)}.)` : message;
    return { code, tone: toneOf(finding), members: [], count: count ?? 0, title: titleOf(code), explanation, advice: [advice] };
  });
}

function holds() {
  const pairs = hostsOfRun.flatMap((host) => host.held.map((hold) => ({ host, hold })));
  return [...groupBy(pairs, ({ hold }) => hold.code)].map(([code, group]) => ({
    code,
    tone: "held",
    members: [...new Set(group.map(({ host }) => host))],
    ...(catalogue.holds[code] ?? { title: words(code), explanation: "" }),
    advice: group.map(({ hold }) => hold.message),
  }));
}

function showCauses() {
  const bySeverity = (a, b) =>
    SEVERITIES.indexOf(a.tone) - SEVERITIES.indexOf(b.tone) || b.members.length - a.members.length;
  const panel = (rows) => el("div", { className: "panel" }, rows.sort(bySeverity).map(causeRow));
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
