"""Parses the regular expressions of tokenizers (Oniguruma) and tiktoken (Rust's fancy-regex).

Whatever cannot be run exactly as the pattern's own engine does is refused by name.
"""

import re
from functools import cache, lru_cache, reduce
from operator import or_

from tokenloom.errors import UnsupportedError
from tokenloom.regex import unicode
from tokenloom.regex.charset import EVERYTHING, CharSet
from tokenloom.regex.lexer import Lexer, excerpt
from tokenloom.regex.quirks import empty_loop_quirk, lookbehind_quirk, oniguruma_quirk, rust_quirk
from tokenloom.regex.syntax import (
    Ahead,
    Atomic,
    Backreference,
    Behind,
    Capture,
    Chars,
    Concat,
    Either,
    Look,
    Node,
    Repeat,
    concat,
    either,
    matches_empty,
    sets_of,
)
from tokenloom.spec import Pattern

MAX_LENGTH = 10_000
MAX_COUNT = 1000
MAX_STACKED_REPEATS = 2

_NEWLINE = CharSet.of("\n")
_TEXT_START = Behind(CharSet(), edge=True)
_TEXT_END = Ahead(CharSet(), edge=True)
# For Oniguruma no line starts after the text's last newline.
_ONIGURUMA_LINE_START = Either((_TEXT_START, Concat((Behind(_NEWLINE), Ahead(EVERYTHING)))))
_SIMPLE_COUNTS = {"?": (0, 1), "*": (0, None), "+": (1, None)}
_REFUSED_GROUPS = {"(": "a conditional", "~": "an absent group"}
_LINE_BREAK = Atomic(
    Either(
        (
            Concat((Chars(CharSet.of("\r")), Chars(_NEWLINE))),
            Chars(CharSet.of("\n\v\f\r\x85\u2028\u2029")),
        )
    )
)
_BACKREFERENCE = re.compile(
    r"\\([1-9][0-9]{0,5})|\\k<(\w{1,99})>|\\k'(\w{1,99})'|\(\?P=(\w{1,99})\)"
)


@lru_cache(maxsize=256)
def parse(pattern: Pattern) -> Node:
    """Raises FormatError if the pattern is malformed, and UnsupportedError if it is refused."""
    if len(pattern.text) > MAX_LENGTH:
        raise UnsupportedError(
            f"a pattern of more than {MAX_LENGTH} characters is not supported: "
            + excerpt(pattern.text)
        )
    if pattern.syntax == "literal":
        return concat(Chars(CharSet.of(char)) for char in pattern.text)
    parser = _Parser(pattern, referenced=set())
    node = parser.whole()
    # Only now is it known which groups have to capture their text.
    return _Parser(pattern, parser.referenced).whole() if parser.referenced else node


def to_oniguruma(pattern: Pattern) -> Pattern:
    """A Rust pattern with its anchors and counted repeats written as Oniguruma wants them.

    Other differences remain. The two patterns mean the same if they parse to equal trees.
    """
    parser, text = _Parser(pattern, referenced=set()), pattern.text
    parser.alternatives()
    for position, replacement in reversed(parser.for_oniguruma.items()):
        text = text[:position] + replacement + text[position + 1 :]
    return Pattern(text)


@cache
def _long_fold_starts() -> frozenset[str]:
    return frozenset(fold[:2] for fold in unicode.long_folds().values())


def _atomic(node: Node) -> Node:
    """A run of one set that gives nothing back is one that stops only where it must."""
    match node:
        case Chars():
            return node
        case Repeat(Chars(members) as one, low, high, True):
            no_more = Ahead(~members, edge=True)
            if high is None:
                return Concat((node, no_more))
            fewer = [Concat((Repeat(one, low, high - 1), no_more))] if low < high else []
            return either([Repeat(one, high, high), *fewer])
    return Atomic(node)


class _Parser(Lexer):
    dot_takes_newline = False
    multi_line = False
    # The letter before the cursor in this alternative, folded, if its case is ignored.
    previous_letter = ""

    free_spacing = False

    def __init__(self, pattern: Pattern, referenced: set[int]) -> None:
        super().__init__(pattern)
        self.referenced = referenced
        self._names: list[str] = []  # Of the groups that have opened; "" for one with no name.
        self._closed: dict[int, Node] = {}
        self.for_oniguruma: dict[int, str] = {}
        """By position, what must replace a character of a Rust pattern to keep its meaning."""

    def whole(self) -> Node:
        node = self.alternatives()
        if self.peek():
            self.malformed("a ')' that closes nothing", self.position)
        return node

    def alternatives(self) -> Node:
        start = self.position
        options = [self._sequence()]
        while self.take("|"):
            self.previous_letter = ""
            options.append(self._sequence())
        return self._checked(either(options), start)

    def _sequence(self) -> Node:
        start = self.position
        parts = []
        self._skip_comments()
        while self.peek() not in ("", "|", ")"):
            parts.append(self._repeats(self._atom()))
        return self._checked(concat(parts), start)

    def _skip_comments(self) -> None:
        while True:
            start = self.position
            if self.take("(?#"):
                if "\\" in self.take_until(")", start):
                    self.refuse("a backslash in a comment", start)
            elif self.free_spacing and self.take("#"):
                self.position += len(self.text[self.position :].partition("\n")[0])
            elif not (self.free_spacing and any(map(self.take, " \t\r\n"))):
                return

    def _checked(self, node: Node, start: int) -> Node:
        starts = (_TEXT_START, _ONIGURUMA_LINE_START)
        quirk = rust_quirk(node) if self.rust else oniguruma_quirk(node, starts)
        if quirk := quirk or empty_loop_quirk(node, self.rust):
            self.refuse(quirk, start)
        return node

    def _atom(self) -> Node:
        start = self.position
        if self._counts():
            self.malformed("a repeat of nothing", start)
        if anchor := self._anchor():
            return anchor
        if found := _BACKREFERENCE.match(self.text, start):
            self.position = found.end()
            return self._backreference("".join(found.groups("")), start)
        if self.take("\\R"):
            return _LINE_BREAK
        if self.take("("):
            return self._group(start)
        if self.take("."):
            return Chars(EVERYTHING if self.dot_takes_newline else ~_NEWLINE)
        item: str | CharSet = self.peek()
        if item == "[":
            item = self.char_class()
        elif item == "\\":
            item = self.escape(in_class=False)
        else:
            self.position += 1
        return Chars(self._literal(item, start) if isinstance(item, str) else item)

    def _backreference(self, name: str, start: int) -> Node:
        if self.ignore_case:
            self.refuse("a backreference that ignores case", start)
        if self._names.count(name) > 1:
            self.refuse("a backreference to a name that several groups have", start)
        number = self._names.index(name) + 1 if name in self._names else 0
        number = int(name) if name.isdecimal() else number
        if number not in self._closed:
            self.refuse("a backreference to no group that ends before it", start)
        self.referenced.add(number)
        group = self._closed[number]
        return Backreference(number, reduce(or_, sets_of(group), CharSet()), matches_empty(group))

    def _literal(self, char: str, start: int) -> CharSet:
        if not self.ignore_case:
            return CharSet.of(char)
        cases = unicode.with_other_cases(CharSet.of(char))
        if not self.rust:
            # Oniguruma lets ß match ss, and ss match ß, by rules that depend on its optimizer.
            folds = unicode.long_folds()
            before, self.previous_letter = self.previous_letter, char.casefold()
            pair = before + self.previous_letter
            if char in folds or pair in _long_fold_starts():
                self.refuse(f"ignoring case in {pair!r}, which folds to another length,", start)
        return cases

    def _anchor(self) -> Node | None:
        if self.rust and not self.multi_line and self.peek() in ("^", "$"):
            at_start = self.peek() == "^"
            self.for_oniguruma[self.position] = "\\A" if at_start else "\\z"
            self.position += 1
            return _TEXT_START if at_start else _TEXT_END
        if self.take("^"):
            return Behind(_NEWLINE, edge=True) if self.rust else _ONIGURUMA_LINE_START
        if self.take("$"):
            return Ahead(_NEWLINE, edge=True)
        if self.take("\\A"):
            return _TEXT_START
        if self.take("\\z"):
            return _TEXT_END
        if self.take("\\Z"):
            last_newlines = Repeat(Chars(_NEWLINE), 0, None if self.rust else 1)
            return Look(Concat((last_newlines, _TEXT_END)), behind=False, negated=False)
        if self.take("\\b"):
            return self._word_border(wanted=True)
        return self._word_border(wanted=False) if self.take("\\B") else None

    def _word_border(self, *, wanted: bool) -> Node:
        word = self.word()
        inside, outside = Ahead(word), Ahead(~word, edge=True)
        after_word = Concat((Behind(word), outside if wanted else inside))
        after_other = Concat((Behind(~word, edge=True), inside if wanted else outside))
        return Either((after_word, after_other))

    def _group(self, start: int) -> Node:
        self.descend(start)
        flags = self.ignore_case, self.dot_takes_newline, self.multi_line, self.free_spacing
        mark = next((mark for mark in ("?=", "?!", "?<=", "?<!", "?>") if self.take(mark)), "")
        name = None if mark else self._group_name(start)
        if name is not None:
            self._names.append(name)
        number = len(self._names)
        closed = not mark and name is None and self._group_flags(start)
        body = self.alternatives()
        if not closed and not self.take(")"):
            self.malformed("a group that is never closed", start)
        self.ignore_case, self.dot_takes_newline, self.multi_line, self.free_spacing = flags
        self.depth -= 1
        if name is not None:
            self._closed[number] = body
            return Capture(body, number) if number in self.referenced else body
        if mark == "?>":
            return _atomic(body)
        return self._look_around(body, "<" in mark, "!" in mark, start) if mark else body

    def _group_name(self, start: int) -> str | None:
        """Reads on after `(`. A plain group has the name "", and one that has flags None."""
        if not self.take("?"):
            return ""
        if self.take("<") or self.take("'") or (self.rust and self.take("P<")):
            name = self.take_until(">" if self.text[self.position - 1] == "<" else "'", start)
            if not name.isidentifier():
                self.malformed("a group with an invalid name", start)
            return name
        return None

    def _group_flags(self, start: int) -> bool:
        """Reads on after `(?`. True for bare flags, which rule the rest of the enclosing group."""
        if self.peek() in _REFUSED_GROUPS:
            self.refuse(_REFUSED_GROUPS[self.peek()], start)
        on = True
        while not self.take(":"):
            flag = self.peek()
            self.position += 1
            if not flag or (flag == ")" and self.position == start + 3):
                self.malformed("an unfinished group", start)
            if flag == ")":
                # Further in, Rust's flags would reach across `|` and out of some groups.
                if self.rust and start > 0:
                    self.refuse("a flag group after the start of the pattern", start)
                return True
            if flag == "-":
                on = False
            elif flag == "i":
                self.ignore_case = on
            elif flag == ("s" if self.rust else "m"):
                self.dot_takes_newline = on
            elif flag == "m":
                self.multi_line = on
            elif flag == "x":
                self.free_spacing = on
            else:
                self.refuse(f"the group flag {flag!r}", start)
        return False

    def _look_around(self, body: Node, behind: bool, negated: bool, start: int) -> Node:
        """One that needs only a neighbouring character becomes a node that a DFA can run."""
        kind = Behind if behind else Ahead
        members, edge = CharSet(), False
        for option in body.options if isinstance(body, Either) else [body]:
            if isinstance(option, Ahead | Behind) and type(option) is kind:
                edge |= option.edge
            elif not isinstance(option, Chars):
                break
            members |= option.set
        else:
            return kind(~members, not edge) if negated else kind(members, edge)
        if behind and (quirk := lookbehind_quirk(body)):
            self.refuse(quirk, start)
        return self._checked(Look(body, behind, negated), start)

    def _repeats(self, node: Node) -> Node:
        stacked = 0
        while True:
            self._skip_comments()
            start = self.position
            counts = self._counts()
            if counts is None:
                return node
            stacked += 1
            if stacked > (1 if self.rust else MAX_STACKED_REPEATS):
                self.refuse("a repeat of a repeat", start)
            node = self._checked(self._repeat(node, *counts, start), start)

    def _repeat(self, node: Node, low: int, high: int | None, start: int) -> Node:
        # In Oniguruma `{n}?` and `{n,m}+` are repeats of repeats.
        written = self.text[start : self.position]
        if (self.rust or written in _SIMPLE_COUNTS or "," in written) and self.take("?"):
            return Repeat(node, low, high, greedy=False)
        if not ((self.rust or written in _SIMPLE_COUNTS) and self.take("+")):
            return Repeat(node, low, high)
        if written not in _SIMPLE_COUNTS:
            self.for_oniguruma[self.position - 1] = ""
            if isinstance(node, Chars) and not self.depth and self.peek() in ("", "|"):
                return Repeat(node, low, high)  # With nothing after it, possessive is just greedy.
        return _atomic(self._checked(Repeat(node, low, high), start))

    def _counts(self) -> tuple[int, int | None] | None:
        """Reads `?`, `*`, `+` or counts in braces, if the cursor is at one."""
        start, char = self.position, self.peek()
        if char in _SIMPLE_COUNTS:
            self.position += 1
            return _SIMPLE_COUNTS[char]
        if char != "{":
            return None
        found = re.match(r"\{([0-9]*)(,?)([0-9]*)\}", self.text[start:])
        if found is None or not (found[1] or found[3]):
            if self.rust:
                self.refuse("an unescaped { that opens no repeat", start)
            return None
        if any(len(count) > 9 or int(count or 0) > MAX_COUNT for count in found.group(1, 3)):
            self.refuse(f"a repeat count above {MAX_COUNT}", start)
        self.position += found.end()
        low = int(found[1] or 0)
        high = int(found[3]) if found[3] else None if found[2] else low
        if high is not None and high < low:
            self.refuse("a repeat whose counts run backwards", start)
        return low, high
