// What is new since the earlier report, and what has cleared.

// A finding about the fleet has no host.
function findingsWhere(ofFleet, ofHost) {
  return [
    ...ofFleet.map((finding) => ({ finding, host: null })),
    ...hosts.flatMap((host) => ofHost(host).map((finding) => ({ finding, host }))),
  ];
}

function newsList(title, pairs, { tone, none }) {
  const groups = [...groupBy(pairs, ({ finding }) => `${toneOf(finding)}.${finding.code}`)];
  const rank = ([, group]) => SEVERITIES.indexOf(toneOf(group[0].finding));
  const rows = groups.sort((a, b) => rank(a) - rank(b) || b[1].length - a[1].length).map(([key, group]) => {
    const [{ finding }] = group;
    const members = [...new Set(present(group.map(({ host }) => host)))];
    const row = { key: `${title}.${key}`, title: titleOf(finding.code), tone: tone ?? toneOf(finding), members };
    return tally({ ...row, count: members.length || (finding.hosts ?? 0) },
      members.length > 0 && el("p", {}, hostLinks(members)),
      group.filter(({ host }) => !host).map((each) => el("p", {}, prose(each.finding.message))));
  });
  return tallyColumn(title, rows, none);
}

function showNews() {
  const problem = report.previous_problem && el("p", { className: "panel empty" }, report.previous_problem);
  // In a first report everything is new, which says nothing.
  if (!report.previous) return showSection("news", problem);
  const onlyNew = (findings) => findings.filter((finding) => finding.new === true && finding.ignored !== true);
  const fresh = findingsWhere(onlyNew(report.fleet), (host) => onlyNew(host.findings));
  const cleared = findingsWhere(report.cleared ?? [], (host) => host.cleared ?? []);
  fill("news-title", `Since the report of ${moment(report.previous.generated)}`);
  showSection("news", problem, fresh.length + cleared.length === 0
    ? el("p", { className: "panel empty" }, "Nothing is new, and nothing has cleared.")
    : el("div", { className: "pair" },
      newsList("New", fresh, { none: "Nothing is new." }),
      newsList("Cleared", cleared, { tone: "healthy", none: "Nothing has cleared." })));
}
