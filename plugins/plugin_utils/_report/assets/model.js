// The report as the page uses it, and the one way in which the page makes elements.

const { report, catalogue } = JSON.parse(document.getElementById("data").textContent);
const NOW = Date.parse(report.generated);
const MINUTE = 60, HOUR = 3600, DAY = 86400, YEAR = 365 * DAY;
const STATUSES = ["broken", "unreachable", "unknown", "warning", "healthy", "no_agent"];
// That playbook looks at no agent, so its report has no clocks, certificates or plans.
const CONNECTIONS_ONLY = report.playbook === "check_connection";
const IS_DIAGNOSIS = ["diagnose", "merge_reports"].includes(report.playbook);
const REPAIRS = ["repair", "renew_authority", "decommission"].includes(report.playbook);
const SEVERITIES = ["error", "warning", "info"];
const secondsUntil = (iso) => (Date.parse(iso) - NOW) / 1000;
const isNote = (severity) => severity === "info";
const toneOf = (finding) => (finding.ignored === true ? "info" : finding.severity);
const EXPIRY_NAMES = {
  certificate: "Certificate", ca: "CA", crl: "CRL", server: "Server's certificate", control_plane: "Control plane",
};
const GOAL_NAMES = {
  trust: "Mend the CA bundle or CRL", enrol: "Enrol the node", renew: "Renew the certificate",
  reissue: "Issue a new certificate", rename: "Give the node its new name", move: "Move to the new CA",
  retire: "Retire the name", renew_authority: "Renew the authority's certificates",
};

const hosts = Object.entries(report.hosts).map(([name, entry]) => {
  const identities = entry.identities ?? [];
  const expiries = identities
    .flatMap((identity) => identity.expiries ?? [])
    .map((expiry) => ({ ...expiry, left: secondsUntil(expiry.not_after) }))
    .filter((expiry) => Number.isFinite(expiry.left))
    .sort((a, b) => a.left - b.left);
  const findings = [...entry.findings].sort((a, b) => isNote(a.severity) - isNote(b.severity));
  return { ...entry, name, findings, identities, expiries, offset: entry.clock?.offset_seconds ?? null };
});
const hostsByName = new Map(hosts.map((host) => [host.name, host]));
// A diagnosis speaks for the whole fleet. Any other run speaks only for the hosts that it has looked at.
const hostsOfRun = IS_DIAGNOSIS ? hosts : hosts.filter((host) => host.kept !== true);
// An older report has no `retired`, and calls a name healthy once nothing is left to do for it.
const isRetired = (host) => host.retired ?? (report.playbook === "decommission" && host.kept !== true
  && host.status === "healthy" && host.plan.length + host.held.length === 0);
const titleOf = (code) => catalogue.findings[code]?.title ?? words(code);
const holdTitleOf = (code) => catalogue.holds[code]?.title ?? words(code);

// Strings become text nodes, so nothing that a node says can become markup.
function el(tag, properties = {}, ...children) {
  const { style, ...rest } = properties;
  const element = Object.assign(document.createElement(tag), rest);
  Object.assign(element.style, style);
  element.append(...present(children));
  return element;
}

function fill(id, ...children) {
  document.getElementById(id).replaceChildren(...present(children));
}

function present(children) {
  return children.flat().filter((child) => child !== null && child !== undefined && child !== false);
}

const number = (value) => value.toLocaleString("en");
const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const words = (code) => code.replaceAll("_", " ");

function moment(iso) {
  const date = new Date(iso ?? NaN);
  return Number.isNaN(date.getTime()) ? iso : `${date.toISOString().slice(0, 16).replace("T", " ")} UTC`;
}

function duration(seconds) {
  const size = Math.abs(seconds);
  const units = [[YEAR, "y"], [DAY, "d"], [HOUR, "h"], [MINUTE, "min"]];
  const [length, unit] = units.find(([candidate]) => size >= candidate) ?? [1, "s"];
  return `${Number((size / length).toFixed(size < 10 * length ? 1 : 0))} ${unit}`;
}

const signed = (seconds) => `${seconds < 0 ? "\u2212" : "+"}${duration(seconds)}`;
const relative = (seconds) => (seconds < 0 ? `${duration(seconds)} ago` : `in ${duration(seconds)}`).replaceAll(" ", "\u00a0");

const ago = (iso) => `${duration(secondsUntil(iso))} ago`;

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}
