# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Read the plain YAML that people and Kubernetes tools write, on a node that has no YAML library.

Anchors, tags, merges and further documents are refused rather than guessed at.
"""

from __future__ import annotations

import json
import re

MAX_DEPTH = 40

_QUOTED = r""""[^"\\]*(?:\\.[^"\\]*)*"|'[^']*(?:''[^']*)*'"""
_PLAIN_START = r"""(?:[^\s\-?:,\[\]{}#&*!|>'"%@`]|[-?:](?=\S))"""
_WORDS = {"~": None, "null": None, "true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_ESCAPES = dict(zip('0abtnvfre "/\\', '\0\a\b\t\n\v\f\r\x1b "/\\'))


class NotPlainYaml(ValueError):
    """Names a line and never its content, which may be a secret."""

    def __init__(self, line: int) -> None:
        super().__init__(f"line {line} is not plain YAML")
        self.line = line


class Ambiguous(str):
    """Unquoted text such as 0123, 1.10 or 2024-01-31, which each YAML library turns into something else."""


def load(data: bytes) -> object:
    """Return dicts with text keys, lists, text, numbers, booleans and None."""
    try:
        text = data.decode("utf-8").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        raise NotPlainYaml(data.count(b"\n", 0, error.start) + 1) from None
    text = text[1:] if text.startswith("\ufeff") else text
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


class _Reader:
    def __init__(self, text: str) -> None:
        self.ends_in_newline = text.endswith("\n")
        self.text = text if self.ends_in_newline else text + "\n"
        self.position = 0

    def document(self) -> object:
        odd = re.search(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]", self.text)
        if odd:
            self.position = odd.start()
            raise self.refusal()
        if self.next_column() == 0:
            self.take(r"---(?= *\n| +[#\[{])")
        marker = re.compile(r"^(?:---|\.\.\.)\s", re.M).search(self.text, self.position)
        if marker:
            start, self.position = self.position, marker.start()
            if self.position == start or not self.take(r"\.\.\.\s*\Z"):
                raise self.refusal()
            self.text, self.position, self.ends_in_newline = self.text[: marker.start()], start, True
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
        return name if name and name != "<<" and not re.search(r"[ \t]#", name) else None

    def ends_key(self, start: int, colon: str) -> bool:
        """A key is short, and on one line."""
        return bool(self.take(colon)) and self.position - start < 1000 and "\n" not in self.text[start : self.position]

    def mapping(self, column: int, depth: int) -> dict[str, object]:
        entries = {}
        while self.next_column() == column:
            name = self.key()
            if name is None:
                raise self.refusal()
            self.take(r"[ \t]+")
            if not self.sees(r"[#\n]"):
                entries[name] = self.inline(column, depth)
            elif self.next_column() == column and self.sees(r"-[ \n]"):
                entries[name] = self.sequence(column, depth + 1)
            else:
                entries[name] = self.node(column, depth + 1)
        return entries

    def inline(self, parent: int, depth: int) -> object:
        if self.sees(r"[|>]"):
            return self.block_text(parent)
        value = self.flow(depth) if self.sees(r"""["'\[{]""") else self.plain(parent)
        if not self.take(r"(?:[ \t]+#.*|[ \t]*)\n"):
            raise self.refusal()
        return value

    def plain(self, parent: int) -> object:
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
                return _typed(_fold(lines))
            lines += [""] * (blanks.count("\n") - 1)

    def block_text(self, parent: int) -> str:
        header = self.take(r"[|>]-?(?: +#.*| *)\n")
        first = self.sees(r"\n*( *)[^ \t\n]")
        if not header or not first or len(first.group(1)) <= max(parent, 0):
            raise self.refusal()
        indent = len(first.group(1))
        lines = []
        while self.sees(rf" {{{indent}}}| *\n"):
            lines.append(self.take(r".*\n")[indent:-1])
        cut_short = self.position == len(self.text) and not self.ends_in_newline and lines[-1]
        text = "\n".join(lines).rstrip("\n")
        if header[0] == ">":
            if not lines[0] or re.search(r"^[ \t]", text, re.M):
                raise self.refusal()
            text = _fold([text])
        return text if header[1] == "-" or cut_short else text + "\n"

    def quoted(self) -> str:
        token = self.take("(?s)" + _QUOTED)
        if not token or (token[0] == '"' and re.search(r"\\[ \t]*\n", token)):
            raise self.refusal()
        # The quotes stay on until the lines are joined, so that the blanks beside them survive.
        text = _fold([line.strip(" \t") for line in token.split("\n")])[1:-1]
        if token[0] == "'":
            return text.replace("''", "'")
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
