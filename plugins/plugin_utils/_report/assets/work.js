// What a run has changed, what it has left and why, and the command for a repair.

const REQUESTS_SHOWN = 20;
const README_COMMAND = "ansible-playbook -i INVENTORY playbooks/repair.yml --become";
// The other goals need a playbook or a variable that the command does not repeat.
const GOALS_OF_THE_COMMAND = [null, "trust", "enrol", "renew"];
// A request in any other state is over.
const WAITING_STATES = ["pending", "approved"];

const isReady = (host) => host.plan.length > 0 && host.held.length === 0 && host.done.length === 0;
const hasFailed = (host) => host.findings.some(({ code }) => code === "repair_failed");

// Null unless a run that repairs has taken no step on a host that needs one.
function whyLeftAlone(host) {
  if (!REPAIRS || host.kept === true || host.done.length > 0 || hasFailed(host) || (report.dry_run && isReady(host))) return null;
  const [hold] = host.held;
  if (hold) return { title: `Held: ${holdTitleOf(hold.code)}`, text: hold.message };
  if (host.deferred) return { title: "Left for a later run", text: "This run has reached nodecert_max_reenrol. Run it again." };
  if (host.plan.length) return { title: "Its repair was not begun", text: "The run ended first. Run it again." };
  const isUnjudged = ["unreachable", "unknown"].includes(host.status);
  if (!isUnjudged && host.status !== "broken" && !host.cannot_be_planned) return null;
  const cause = host.findings.find(({ severity }) => severity === "error") ?? host.findings[0];
  if (!cause) return null;
  return { title: `${isUnjudged ? "Could not be judged" : "This run has no step for it"}: ${titleOf(cause.code)}`, text: cause.advice };
}

function leftAlone() {
  const pairs = hostsOfRun.map((host) => ({ host, why: whyLeftAlone(host) })).filter(({ why }) => why);
  return [...groupBy(pairs, ({ why }) => why.title)].map(([title, group]) => {
    const members = group.map(({ host }) => host);
    const texts = new Set(group.map(({ why }) => why.text));
    return tally({ key: title, title, tone: "held", members }, el("p", {}, hostLinks(members)),
      el("p", { className: "muted" }, texts.size > 1 && `${members[0].name}: `, prose(group[0].why.text)));
  });
}

function changedByGoal() {
  const changed = hostsOfRun.filter((host) => (report.dry_run ? isReady(host) : host.done.length > 0 || isRetired(host)));
  const heading = (host) => {
    if (isRetired(host)) return "Retired";
    const goal = GOAL_NAMES[host.goal] ?? (host.goal ? words(host.goal) : "Other steps");
    return host.done.length > 0 && (hasFailed(host) || host.held.length > 0) ? `${goal}: not finished` : goal;
  };
  return [...groupBy(changed, heading)].map(([title, members]) => {
    const steps = new Set(members.flatMap((host) => (report.dry_run ? host.plan : host.done)).map(({ step }) => step));
    const tone = title.endsWith("not finished") ? "error" : (report.dry_run && "unknown") || "healthy";
    return tally({ key: `goal.${title}`, title, tone, members, noun: report.playbook === "decommission" ? "name" : "host" },
      el("p", {}, hostLinks(members)), el("p", { className: "muted" }, [...steps].join(", ")));
  });
}

function requests() {
  const approved = hostsOfRun.flatMap((host) => (report.dry_run ? host.plan : host.done)
    .filter(({ step }) => step === "approve").map(({ message }) => ({ host, text: message.replace(/^Approve it\. /, "") })));
  const waiting = findingsWhere(report.fleet.filter(({ kept }) => !kept), (host) => (host.kept ? [] : host.findings))
    .filter(({ finding: { evidence } }) => evidence?.verdict && WAITING_STATES.includes(evidence.state))
    .filter(({ finding, host }) => !(report.dry_run && host?.plan.length > 0 && finding.evidence.verdict === "approvable"))
    .map(({ finding, host }) => ({ host, text: `${finding.evidence.kind} request ${finding.evidence.name}. ${finding.message}` }));
  return { approved, waiting };
}

function approvalHeadline() {
  const { approved, waiting } = requests();
  const done = `${plural(approved.length, "request")} ${report.dry_run ? "would be approved" : "approved"}`;
  return `${done}, and ${waiting.length ? number(waiting.length) : "none"} still ${waiting.length > 1 ? "wait" : "waits"}`;
}

function requestRows(items, title, tone) {
  const members = [...new Set(present(items.map(({ host }) => host)))];
  const lines = items.slice(0, REQUESTS_SHOWN).map(({ host, text }) => el("p", {}, host && [hostLink(host), ": "], prose(text)));
  return present([items.length > 0 && tally({ key: title, title, tone, members, count: items.length, noun: "request" }, lines,
    items.length > REQUESTS_SHOWN && el("p", { className: "muted" }, "The count leads to the nodes of the others."))]);
}

function showWork() {
  const pair = (...columns) => showSection("outcome", el("div", { className: "pair" }, columns));
  if (report.playbook === "approve_csrs") {
    const { approved, waiting } = requests();
    pair(tallyColumn(report.dry_run ? "Would be approved" : "Approved", requestRows(approved, "Vouched for", "healthy"), "No request."),
      tallyColumn("Waiting", requestRows(waiting, "No certificate was issued", "warning"), "No request."));
  } else if (REPAIRS) {
    pair(tallyColumn(report.dry_run ? "Would be changed" : "Changed", changedByGoal(), "No host."),
      tallyColumn("Left alone", leftAlone(), "No host that needs a repair."));
  }
}

// A command is offered only for the hosts that it would repair. For the others, the page says what holds them.
function repairOffer(members) {
  if (report.playbook === "decommission") return [];
  const ready = members.filter((host) => isReady(host) && GOALS_OF_THE_COMMAND.includes(host.goal ?? null));
  const holds = members.flatMap((host) => host.held.slice(0, 1));
  const heldLines = [...groupBy(holds, ({ code }) => code)].map(([code, same]) => el("p", { className: "held" },
    el("span", { className: "toned" }, `A repair is held for ${plural(same.length, "host")}: `), `${holdTitleOf(code)}. `,
    ["ca_access_missing", "authority_unusable"].includes(code) && prose(same[0].message)));
  return present([ready.length > 0 && repairCommand(ready), heldLines]);
}

function repairCommand(ready) {
  const start = `${report.repair_command ?? README_COMMAND} --limit`;
  const limit = `'${limitOf(ready, ",").replaceAll("'", "'\\''")}'`;
  // Paper has no button to copy with.
  const shown = limit.length > 60 ? [el("span", { className: "on-screen" }, "\u2026"), el("span", { className: "on-paper" }, limit)] : limit;
  return el("p", { className: "command" }, el("code", {}, `${start} `, shown), copyButton(`${start} ${limit}`));
}
