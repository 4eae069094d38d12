// What a host opens to.

function flatten(facts, prefix = "") {
  return Object.entries(facts ?? {}).flatMap(([name, value]) =>
    (typeof value === "object" && !Array.isArray(value) ? flatten(value, `${prefix}${name}.`) : [[prefix + name, value]]));
}

function factList(facts) {
  const items = flatten(facts).flatMap(([name, value]) => [
    el("dt", {}, el("code", {}, name)),
    el("dd", {}, el("code", {}, typeof value === "string" ? value : JSON.stringify(value))),
  ]);
  return items.length > 0 && el("dl", {}, items);
}

function ignoredLine({ ignored_until: until, ignored_reason: reason }) {
  return el("p", { className: "muted" }, "Ignored", until && ` until ${until}`, reason ? `: ${reason}` : ".");
}

function ageOf(finding) {
  if (!report.previous) return null;
  return finding.new === true ? "new" : finding.since && `since ${moment(finding.since)}`;
}

function findingBlock(finding) {
  const { code, severity, agent, message, advice, evidence } = finding;
  const facts = factList(evidence);
  return el("div", { className: `finding ${toneOf(finding)}` },
    el("h3", {}, titleOf(code), " ",
      el("code", {}, [code, severity, agent, ageOf(finding)].filter(Boolean).join(" \u00b7 "))),
    el("p", {}, prose(message)),
    finding.ignored === true && ignoredLine(finding),
    advice ? el("p", {}, el("b", {}, "Next: "), prose(advice, { copyable: true })) : null,
    facts && el("details", {}, el("summary", {}, "Evidence"), facts));
}

// Another key is no fault while the host works: a kubelet's newest request need not be the one that it runs with.
function keyCell(digest, nodeKey, owner, status) {
  if (!digest) return null;
  const same = digest === nodeKey;
  const verdict = `${owner} ${same ? "is for the node's key" : "is for another key"}`;
  const tone = (same && "healthy") || (status === "healthy" ? "info" : "error");
  return [el("code", {}, digest), nodeKey ? el("b", { className: `toned ${tone}` }, verdict) : null];
}

function servingKeyCell(digest) {
  return [el("code", {}, digest), el("b", { className: "toned info" }, "The serving key, which is not the client key")];
}

// Of a kubelet's certificates, the signers give alt names to all serving ones and to no others.
function recordKeyCell({ agent, key, record }, status) {
  const { certificate, request } = record ?? {};
  if (request?.kind === "serving") return servingKeyCell(request.key_sha256);
  if (agent === "kubelet" && certificate?.alt_names?.length > 0) return servingKeyCell(certificate.key_sha256);
  return [
    keyCell(certificate?.key_sha256, key?.sha256, "The certificate", status),
    keyCell(request?.key_sha256, key?.sha256, "The request", status),
  ].flat();
}

// openssl prints a serial in hexadecimal, and Puppet Server lists it in decimal.
function serialText(serial) {
  const digits = serial.toString(16);
  return /^[0-9a-f]+$/.test(digits) ? `0x${digits} (${BigInt(`0x${digits}`)})` : digits;
}

function identityBlock(identity, status) {
  const { agent, name, authority, key, certificate, record } = identity;
  const columns = ["The node's key", "The node's certificate", "The authority's record"];
  // On a phone the columns are stacked, and each cell shows its column's title.
  const labelledCell = (cell, index) => {
    const element = el("td", {}, cell);
    element.dataset.column = columns[index];
    return element;
  };
  const recorded = record?.certificate;
  const field = (label, read) => [label, null, ...[certificate, recorded].map((found) => (found ? read(found) : null))];
  const rows = [
    ["State",
      [words(key?.state ?? "not read"), key?.path ? el("code", {}, ` ${key.path}`) : null],
      certificate ? "present" : "none that can be read",
      record ? `${words(record.state)}${record.verified ? "" : " (the authority was not verified)"}` : "not read"],
    ["Public key",
      key?.sha256 ? el("code", {}, key.sha256) : null,
      keyCell(certificate?.key_sha256, key?.sha256, "The certificate", status),
      recordKeyCell(identity, status)],
    field("Subject", (found) => found.subject),
    field("Issuer", (found) => found.issuer),
    field("Serial", (found) => serialText(found.serial)),
    field("Key type", (found) => found.key_type),
    field("Alt names", (found) => found.alt_names?.join(", ") || null),
    field("Trusted facts", (found) => factList(found.trusted_facts)),
    field("Valid from", (found) => moment(found.not_before)),
    field("Valid until", (found) => moment(found.not_after)),
    field("Fingerprint", (found) => el("code", {}, found.fingerprint)),
  ].filter(([, ...cells]) => present(cells).length > 0);
  return el("div", {},
    el("h3", {}, `${agent}: ${name ?? "no name"}`, authority ? el("span", { className: "muted" }, ` at the authority ${authority}`) : null),
    el("table", { className: "identity" },
      el("thead", {}, el("tr", {}, el("td"),
        columns.map((title) => el("th", { scope: "col" }, title)))),
      el("tbody", {}, rows.map(([label, ...cells]) =>
        el("tr", {}, el("th", { scope: "row" }, label), cells.map(labelledCell))))));
}

function stepList(title, items) {
  const lines = items.map((item) => el("li", {}, el("code", {}, item.step ?? item.code), " ", prose(item.message),
    item.quarantine && el("code", {}, ` ${item.quarantine}`),
    item.time && el("span", { className: "muted" }, ` ${moment(item.time)}`)));
  return el("div", { className: lines.length ? "filled" : "" }, el("h3", {}, title),
    lines.length ? el("ol", {}, lines) : el("p", { className: "muted" }, "Nothing."));
}

function clockLine({ offset_seconds: offset, uncertainty_seconds: uncertainty, reference, stepped_at: stepped }) {
  const margin = uncertainty ? ` \u00b1 ${duration(uncertainty)}` : "";
  return el("p", {}, el("b", {}, "Clock: "), `${signed(offset)}${margin} from the ${reference ?? "authority"}`,
    stepped && `. A repair last set it on ${moment(stepped)}`);
}

function connectionBlock({ ssh, winrm, variables }) {
  const lines = Object.entries(variables ?? {}).map(([name, value]) => `${name}: ${JSON.stringify(value)}`);
  const part = (title, content) => content && el("div", {}, el("h3", {}, title), content);
  return el("div", { className: "ways" },
    part("SSH", factList(ssh)),
    part("WinRM", factList(winrm)),
    part("Variables for the stock plugins", lines.length > 0 && el("pre", {}, el("code", {}, lines.join("\n")))));
}

function earlierBlock({ playbook, checked, status, findings }) {
  return [
    el("h3", {}, `Last known, from the ${(RUN_NAMES[playbook] ?? "report").toLowerCase()} of ${moment(checked) ?? "an earlier run"}: ${words(status)}`),
    ...findings.map((finding) => findingBlock({ ...finding, advice: null, new: false })),
  ];
}

function hostDetail(host) {
  const line = (label, text) => el("p", {}, el("b", {}, `${label}: `), text);
  const why = whyLeftAlone(host);
  const expiries = host.expiries.map(({ kind, subject, left }) => `${subject} (${kind}) ${relative(left)}`);
  return present([
    host.kept === true && line("Not in this run", host.checked ? `this is what was found on ${moment(host.checked)}.` : "this is older."),
    why && line("Left alone", why.title),
    host.goal && line("Goal", [`${GOAL_NAMES[host.goal] ?? words(host.goal)} `, el("code", {}, host.goal)]),
    host.findings.map(findingBlock),
    host.cleared?.length > 0 && line("Cleared", host.cleared.map(({ code }) => titleOf(code)).join("; ")),
    (host.earlier ?? []).flatMap(earlierBlock),
    host.findings_before?.length > 0 && [
      el("h3", {}, `Before the repair: ${words(host.status_before ?? "")}`),
      ...host.findings_before.map((finding) => findingBlock({ ...finding, advice: null })),
    ],
    host.identities.map((identity) => identityBlock(identity, host.status)),
    host.offset !== null && clockLine(host.clock),
    expiries.length > 0 && line("Expiries", expiries.join("; ")),
    host.connection && connectionBlock(host.connection),
    !CONNECTIONS_ONLY && el("div", { className: "steps" },
      stepList("Plan", host.plan), stepList("Holds", host.held), stepList("Done", host.done)),
  ]);
}
