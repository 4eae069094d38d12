// What the reader is looking at. It lives in the URL's fragment, so that Back, a reload and a link all keep it.

const NAMES_SHOWN = 5;
// The hosts behind each count, by the key that the URL has for it.
const selections = new Map();

function currentView() {
  return new URLSearchParams(location.hash.slice(1));
}

// A change to null removes a part. Each change adds an entry to the history, but further typing replaces its own.
function changeView(changes, { isTyping = false, replace = isTyping && history.state?.isTyping } = {}) {
  const view = currentView();
  for (const [name, value] of Object.entries(changes)) {
    view.delete(name);
    for (const each of [value ?? []].flat()) view.append(name, each);
  }
  history[replace ? "replaceState" : "pushState"]({ isTyping }, "", `#${view}`);
  showView();
}

// A click with one of these keys is the browser's, which opens a tab or a window.
function inPlace(follow) {
  return (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    follow();
  };
}

function hostLink({ name }, text = name) {
  const onclick = inPlace(() => {
    changeView({ open: name, show: null, q: null, page: null });
    turnToOpenHost();
    goToOpenHost();
  });
  return el("a", { href: `#${new URLSearchParams({ open: name })}`, className: "host", onclick }, text);
}

function hostLinks(members) {
  const links = members.slice(0, NAMES_SHOWN).flatMap((host, index) => (index ? [", ", hostLink(host)] : hostLink(host)));
  return members.length > NAMES_SHOWN ? [...links, ` and ${number(members.length - NAMES_SHOWN)} more`] : links;
}

// A link that narrows the table to some hosts. It drops the search, so that the table shows the count that was clicked.
function selector({ key, label }, members, properties, ...children) {
  selections.set(key, { label, members: new Set(members) });
  const href = `#${new URLSearchParams({ show: key })}`;
  const onclick = inPlace(() => {
    changeView({ show: key, q: null, page: null, open: null });
    goToHosts();
  });
  return el("a", { href, title: label, onclick, ...properties }, ...children);
}

function goToHosts() {
  const heading = document.getElementById("hosts-title");
  heading.focus({ preventScroll: true });
  heading.scrollIntoView();
}

// One line of a list at the top: a count that leads to its hosts, a heading, and whatever is said of them.
function tally({ key, title, tone, members, count = members.length, noun = "host" }, ...lines) {
  const figure = [el("b", {}, number(count)), ` ${noun}${count === 1 ? "" : "s"}`];
  return el("article", { className: `tally ${tone}` },
    members.length
      ? selector({ key, label: title }, members, { className: "count", ariaLabel: `${title}: ${plural(count, noun)}` }, figure)
      : el("span", { className: "count" }, count > 0 && figure),
    el("div", {}, el("h3", {}, title), ...lines));
}

function tallyColumn(title, rows, none) {
  return el("div", {}, el("h3", {}, title), el("div", { className: "panel" }, rows.length ? rows : el("p", { className: "empty" }, none)));
}

// A section that has nothing to show stays hidden.
function showSection(id, ...children) {
  fill(id, ...children);
  document.getElementById(id).closest("section").hidden = present(children).length === 0;
}

// Ansible reads an empty limit as no limit at all.
function limitOf(members, separator) {
  return members.map((host) => host.name).join(separator) || "!all";
}

function copy(text, button) {
  const field = el("textarea", { value: text });
  document.body.append(field);
  field.select();
  // The newer clipboard API is closed to a page that is served over plain HTTP.
  const label = button.dataset.label ??= button.textContent;
  button.textContent = document.execCommand("copy") ? "Copied" : "Not copied";
  setTimeout(() => { button.textContent = label; }, 1500);
  field.remove();
  button.focus({ preventScroll: true });
}

function copyButton(text) {
  const onclick = (event) => copy(text, event.target);
  return el("button", { type: "button", className: "copy", title: `Copy ${text.slice(0, 200)}`, onclick }, "Copy");
}

// What stands between backticks is code.
function prose(text, { copyable = false } = {}) {
  const parts = String(text ?? "").split(/`([^`]+)`/);
  return parts.flatMap((part, index) => {
    if (index % 2 === 0) return part;
    return present([el("code", {}, part), copyable && copyButton(part)]);
  });
}
