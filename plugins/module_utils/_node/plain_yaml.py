# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Read the YAML that people and Kubernetes tools write, on a node that has no YAML library.

A kubeconfig may embed the node's key, so it cannot go to the controller's parser. Explicit keys, directives and all
tags but !!str are refused rather than guessed at.
"""

from __future__ import annotations

import codecs
import json
import re

MAX_DEPTH = 40
# An alias of aliases grows without bound when it is written out again.
_MOST_ALIASES = 20

_QUOTED = r""""[^"\\]*(?:\\.[^"\\]*)*"|'[^']*(?:''[^']*)*'"""
_PLAIN_START = r"""(?:[^\s\-?:,\[\]{}#&*!|>'"%@`]|[-?:](?=\S))"""
_WORDS = {"~": None, "null": None, "true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_ESCAPES = dict(zip('0abt\tnvfre "/\\N_LP', '\0\a\b\t\t\n\v\f\r\x1b "/\\\x85\xa0\u2028\u2029'))


class NotPlainYaml(ValueError):
    """Names a line and never its content, which may be a secret."""

    def __init__(self, line: int) -> None:
        super().__init__(f"line {line} is not plain YAML")
        self.line = line


class Ambiguous(str):
    """Unquoted text such as 0123, 1.10 or 2024-01-31, which each YAML library turns into something else."""


def load(data: bytes) -> object:
    """Return dicts with text keys, lists, text, numbers, booleans and None."""
    encoding = "utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
    try:
        text = data.decode(encoding).replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        raise NotPlainYaml(data.count(b"\n", 0, error.start) + 1) from None
    if text.lstrip().startswith(("{", "[")):
        try:
            return json.loads(text)
        except (ValueError, RecursionError):
            pass
    return _Reader(text).document()


def _typed(text: str) -> object:
    if text.lower() in _WORDS:
        usual = text in (text.lower(), text.upper(), text.capitalize())
        return _WORDS[text.lower()] if usual else Ambiguous(text)
    if re.fullmatch(r"0|-?[1-9][0-9]{0,99}", text):
        return int(text)
    if re.fullmatch(r"-?[0-9]+\.[0-9]+", text) and repr(float(text)) == text:
        return float(text)
    number = r"[-+]?(?:0[xbo][0-9a-f_,]+|[0-9][0-9_,:]*(?:\.[0-9_]*)?(?:e[-+][0-9]+)?|\.[0-9][-+0-9_e]*|\.inf|\.nan)"
    if re.fullmatch(number + r"|-?\d{4}-\d\d?-\d\d?(?:[t\s].*)?|:.+|<<|=", text, re.I):
        return Ambiguous(text)
    return text


def _unescape(match: re.Match[str]) -> str:
    code = match.group(1)
    return chr(int(code[1:], 16)) if len(code) > 1 else _ESCAPES[code]


def _fold(lines: list[str]) -> str:
    """Join a scalar's lines: one break is a space, and each further break a newline."""
    return re.sub(r"\n+", lambda breaks: breaks.group()[1:] or " ", "\n".join(lines))


def _fold_block(lines: list[str]) -> str:
    """In a folded block, the breaks beside a more indented line stay."""
    text, previous, blanks = "", None, 0
    for line in lines:
        if not line:
            blanks += 1
            continue
        if previous is None:
            text += "\n" * blanks
        elif previous[0] in " \t" or line[0] in " \t":
            text += "\n" * (blanks + 1)
        else:
            text += "\n" * blanks or " "
        text, previous, blanks = text + line, line, 0
    return text


def _join_quoted(match: re.Match[str]) -> str:
    """An escape stays, an escaped break vanishes, and other breaks fold."""
    found = match.group()
    breaks = "\n" * (found.count("\n") - 1)
    if found.startswith("\\"):
        return breaks if found[1] == "\n" else found
    return (breaks or " ") if "\n" in found else found


class _Reader:
    def __init__(self, text: str) -> None:
        self.ends_in_newline = text.endswith("\n")
        self.text = text if self.ends_in_newline else text + "\n"
        self.position = 0
        self.anchors: dict[str, object] = {}
        self.aliases = 0

    def document(self) -> object:
        odd = re.search(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]", self.text)
        if odd:
            self.position = odd.start()
            raise self.refusal()
        if self.next_column() == 0:
            self.take(r"---(?= *\n| +[#\[{])")
        marker = re.compile(r"^(?:---|\.\.\.)\s", re.M).search(self.text, self.position)
        if marker:
            # Kubernetes reads only the first document.
            if marker.start() == self.position:
                raise self.refusal()
            self.text, self.ends_in_newline = self.text[: marker.start()], True
        value = self.node(-1, 0)
        if self.next_column() >= 0:
            raise self.refusal()
        return value

    def refusal(self) -> NotPlainYaml:
        return NotPlainYaml(self.text.count("\n", 0, min(self.position, len(self.text) - 1)) + 1)

    def sees(self, pattern: str) -> re.Match[str] | None:
        return re.compile(pattern).match(self.text, self.position)

    def take(self, pattern: str) -> str:
        match = self.sees(pattern)
        if not match:
            return ""
        self.position = match.end()
        return match.group()

    def skip_blanks(self) -> None:
        while self.take(r"[ \n]+|(?<!\S)#.*"):
            pass

    def next_column(self) -> int:
        """Move to the next token and give its column; -1 at the end."""
        self.skip_blanks()
        if self.position == len(self.text):
            return -1
        return self.position - self.text.rfind("\n", 0, self.position) - 1

    def node(self, parent: int, depth: int) -> object:
        column = self.next_column()
        if column <= parent:
            return None
        if depth > MAX_DEPTH:
            raise self.refusal()
        if self.sees(r"-[ \n]"):
            return self.sequence(column, depth)
        if self.sees(r"&[\w-]+ *(?: #.*)?\n"):
            anchor = self.anchor()
            return self.remember(anchor, self.node(parent, depth + 1))
        start = self.position
        is_mapping = self.key() is not None
        self.position = start
        return self.mapping(column, depth) if is_mapping else self.inline(parent, depth)

    def sequence(self, column: int, depth: int) -> list[object]:
        items = []
        while self.next_column() == column and self.take(r"-(?=[ \n])"):
            items.append(self.node(column, depth + 1))
        return items

    def key(self) -> str | None:
        if self.sees("[\"']"):
            start = self.position
            name = self.quoted()
            return name if self.ends_key(start, r" *:(?=[ \t\n])") else None
        name = self.take(_PLAIN_START + r".{0,1000}?:(?=[ \t\n])")[:-1].rstrip(" \t")
        return name if name and not re.search(r"[ \t]#", name) else None

    def anchor(self) -> str:
        return self.take(r"&[\w-]+(?: +|(?=\n))")[1:].strip()

    def remember(self, anchor: str, value: object) -> object:
        if anchor:
            self.anchors[anchor] = value
        return value

    def alias(self) -> object:
        name = self.take(r"\*[\w-]+")[1:]
        self.aliases += 1
        if name not in self.anchors or self.aliases > _MOST_ALIASES:
            raise self.refusal()
        return self.anchors[name]

    def ends_key(self, start: int, colon: str) -> bool:
        """A key is short, and on one line."""
        return bool(self.take(colon)) and self.position - start < 1000 and "\n" not in self.text[start : self.position]

    def mapping(self, column: int, depth: int) -> dict[str, object]:
        entries: dict[str, object] = {}
        inherited: dict[str, object] = {}
        while self.next_column() == column:
            start, is_merge = self.position, self.sees(r"<<[ \t]*:[ \t\n]")
            name = self.key()
            if name is None:
                raise self.refusal()
            self.take(r"[ \t]+")
            anchor = self.anchor()
            if not self.sees(r"[#\n]"):
                value = self.inline(column, depth)
            elif self.next_column() == column and self.sees(r"-[ \n]"):
                value = self.sequence(column, depth + 1)
            else:
                value = self.node(column, depth + 1)
            self.remember(anchor, value)
            if not is_merge:
                entries[name] = value
                continue
            # The first mapping of a list wins, but of two merge keys the last.
            for merged in reversed(value) if isinstance(value, list) else [value]:
                if not isinstance(merged, dict):
                    self.position = start
                    raise self.refusal()
                inherited.update(merged)
        return {**inherited, **entries}

    def inline(self, parent: int, depth: int) -> object:
        anchor, is_text = self.anchor(), self.take(r"!!str +")
        value: object
        if self.sees(r"[|>]"):
            return self.remember(anchor, self.block_text(parent))
        if self.sees(r"""["']""" if is_text else r"""["'\[{*]"""):
            value = self.flow(depth)
        else:
            value = self.plain(parent) if is_text else _typed(self.plain(parent))
        if not self.take(r"(?:[ \t]+#.*|[ \t]*)\n"):
            raise self.refusal()
        return self.remember(anchor, value)

    def plain(self, parent: int) -> str:
        if not self.sees(_PLAIN_START):
            raise self.refusal()
        lines = []
        while True:
            line = self.take(r".*?(?=[ \t]#|\n)").rstrip(" \t")
            if re.search(r":(?:[ \t]|$)", line):
                raise self.refusal()
            lines.append(line)
            gap = self.sees(r"\n[ \n]*")
            blanks = gap.group() if gap else ""
            self.position += len(blanks)
            if not blanks or len(blanks.rpartition("\n")[2]) <= parent or not self.sees(r"[^#\t]"):
                self.position -= len(blanks)
                return _fold(lines)
            lines += [""] * (blanks.count("\n") - 1)

    def block_text(self, parent: int) -> str:
        header = self.take(r"[|>](?:[-+]?[1-9]?|[1-9][-+])(?= +#| *\n)")
        if not header or not self.take(r".*\n"):
            raise self.refusal()
        given, first = header.strip("|>+-"), self.sees(r"(?: *\n)*( *)(\t?)")
        if not first or (first.group(2) and not given):
            raise self.refusal()
        indent = max(parent, 0) + int(given) if given else max(*map(len, first.group().split("\n")), parent + 1, 1)
        lines = []
        while self.sees(rf" {{{indent}}}| *\n"):
            lines.append(self.take(r".*\n")[indent:-1])
        body = "\n".join(lines).rstrip("\n")
        breaks = len(lines) - body.count("\n")
        if self.position == len(self.text) and not self.ends_in_newline:
            breaks -= 1
        if header[0] == ">":
            body = _fold_block(body.split("\n"))
        if "+" in header:
            return body + "\n" * breaks
        return body + "\n" if body and breaks > 0 and "-" not in header else body

    def quoted(self) -> str:
        token = self.take("(?s)" + _QUOTED)
        if not token:
            raise self.refusal()
        if token[0] == "'":
            return re.sub(r"[ \t\n]+", _join_quoted, token[1:-1]).replace("''", "'")
        text = re.sub(r"\\\n[ \t\n]*|\\.|[ \t\n]+", _join_quoted, token[1:-1])
        try:
            text = re.sub(r"\\(x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U00[0-9a-fA-F]{6}|.)", _unescape, text)
            return text.encode().decode()
        except (KeyError, ValueError):
            raise self.refusal() from None

    def flow_word(self) -> str:
        word = self.take(_PLAIN_START + r"[^\n,\[\]{}?]*?(?=:[ \n]|[ \t]#|[\n,\]}])").rstrip(" \t")
        if not word or word[0] in "?:" or word[-1] == ":" or word == "<<" or re.search(r"[,\[\]{}\t]", word):
            raise self.refusal()
        return word

    def flow(self, depth: int) -> object:
        self.skip_blanks()
        anchor = self.anchor()
        if anchor:
            self.skip_blanks()
            if self.sees(r"[&*]"):
                raise self.refusal()
            return self.remember(anchor, self.flow(depth))
        if self.sees(r"\*"):
            return self.alias()
        if self.sees("[\"']"):
            return self.quoted()
        opening = self.take(r"[\[{]")
        if not opening:
            return _typed(self.flow_word())
        if depth > MAX_DEPTH:
            raise self.refusal()
        closing = r"\]" if opening == "[" else r"\}"
        items = []
        entries = {}
        self.skip_blanks()
        while not self.take(closing):
            if opening == "[":
                items.append(self.flow(depth + 1))
            else:
                start = self.position
                name = self.quoted() if self.sees("[\"']") else self.flow_word()
                if not self.ends_key(start, " *:"):
                    raise self.refusal()
                entries[name] = self.flow(depth + 1)
            self.skip_blanks()
            if not self.take(",") and not self.sees(closing):
                raise self.refusal()
            self.skip_blanks()
        return items if opening == "[" else entries
