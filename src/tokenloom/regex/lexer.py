"""The lower half of the pattern parser: a cursor, escapes and character classes."""

from functools import reduce
from operator import and_
from typing import NoReturn

from tokenloom.errors import FormatError, UnsupportedError
from tokenloom.regex import unicode
from tokenloom.regex.charset import CODE_LIMIT, CharSet
from tokenloom.spec import Pattern

MAX_NESTING = 40

_HEX_DIGITS = "0123456789ABCDEFabcdef"
_CONTROL_ESCAPES = {"a": "\a", "e": "\x1b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}
_ASCII = CharSet.between(0, 0x7F)


class Lexer:
    """Reads the parts of a pattern that stand for one character."""

    def __init__(self, pattern: Pattern) -> None:
        self.text = pattern.text
        self.rust = pattern.syntax == "rust"
        self.position = 0
        self.depth = 0
        self.ignore_case = False

    def peek(self, count: int = 1) -> str:
        return self.text[self.position : self.position + count]

    def take(self, expected: str) -> bool:
        found = self.text.startswith(expected, self.position)
        if found:
            self.position += len(expected)
        return found

    def take_until(self, closer: str, start: int) -> str:
        end = self.text.find(closer, self.position)
        if end < 0:
            self.malformed(f"a missing {closer!r}", start)
        content, self.position = self.text[self.position : end], end + len(closer)
        return content

    def descend(self, start: int) -> None:
        self.depth += 1
        if self.depth > MAX_NESTING:
            self.refuse(f"nesting more than {MAX_NESTING} deep", start)

    def refuse(self, construct: str, position: int) -> NoReturn:
        raise UnsupportedError(f"{construct} is not supported, {self._place(position)}")

    def malformed(self, fault: str, position: int) -> NoReturn:
        raise FormatError(f"{fault} {self._place(position)}")

    def _place(self, position: int) -> str:
        return f"at position {position} of the pattern {excerpt(self.text)}"

    def escape(self, *, in_class: bool) -> str | CharSet:
        """The character or the set that the backslash at the cursor brings in."""
        start = self.position
        letter = self.peek(2)[1:]
        self.position += 2
        if not letter:
            self.malformed("a backslash with nothing after it", start)
        if letter in _CONTROL_ESCAPES:
            return _CONTROL_ESCAPES[letter]
        if letter in "xu" or (self.rust and letter == "U"):
            return self._code_point(letter, start)
        if letter in "pP":
            return self._property(letter == "P", start)
        if letter in "dDhHsSwW":
            members = self._shorthand(letter.lower(), in_class)
            return ~members if letter.isupper() else members
        if (letter.isascii() and letter.isalnum()) or (self.rust and letter in "<>"):
            self.refuse(f"the escape \\{letter}", start)
        return letter

    def word(self) -> CharSet:
        return unicode.word() if self.rust else unicode.oniguruma_word()

    def _shorthand(self, letter: str, in_class: bool) -> CharSet:
        if letter == "w":
            return (
                _known(unicode.posix_class("word")) if in_class and not self.rust else self.word()
            )
        if letter == "d":
            return _known(unicode.regex_property("Nd"))
        return unicode.white_space() if letter == "s" else CharSet.of(_HEX_DIGITS)

    def _code_point(self, letter: str, start: int) -> str:
        if (self.rust or letter == "x") and self.take("{"):
            digits = self.take_until("}", start)
        else:
            width = {"x": 2, "u": 4, "U": 8}[letter]
            digits = self.peek(width)
            self.position += width
            whole = len(digits) == width and not digits.strip(_HEX_DIGITS)
            if letter == "x" and not self.rust and not (whole and int(digits, 16) < 0x80):
                self.refuse("a \\x escape that is not two digits below 80 (a raw byte)", start)
            if not whole:
                self.malformed(f"a \\{letter} without {width} hexadecimal digits", start)
        if not 0 < len(digits) <= 8 or digits.strip(_HEX_DIGITS):
            self.malformed("a code point that is not 1 to 8 hexadecimal digits", start)
        code = int(digits, 16)
        if code >= CODE_LIMIT or 0xD800 <= code < 0xE000:
            self.malformed(f"U+{code:04X}, which is no character,", start)
        return chr(code)

    def _property(self, negated: bool, start: int) -> CharSet:
        if self.take("{"):
            name = self.take_until("}", start)
        elif self.rust:
            name = self.peek()
            self.position += 1
        else:
            self.refuse("\\p without braces", start)
        if not self.rust and name.startswith("^"):
            name, negated = name[1:], not negated
        members = unicode.regex_property(name) if name.isascii() else None
        if members is None:
            self.refuse(f"the property {name!r}", start)
        return self._leaf(members, negated)

    def _leaf(self, members: CharSet, negated: bool = False) -> CharSet:
        """Rust folds the case of each part of a class. Oniguruma folds only the outermost whole."""
        if self.rust and self.ignore_case:
            members = unicode.with_other_cases(members)
        return ~members if negated else members

    def char_class(self) -> CharSet:
        """The set that the bracket at the cursor opens."""
        start = self.position
        members, negated = self._brackets()
        if self.ignore_case and not self.rust:
            if not negated and members & CharSet.of("".join(unicode.long_folds())):
                self.refuse("ignoring case in a class with a letter that folds to several", start)
            members = unicode.with_other_cases(members)
        return ~members if negated else members

    def _brackets(self) -> tuple[CharSet, bool]:
        start = self.position
        self.descend(start)
        self.position += 1
        negated = self.take("^")
        operands = [self._union(start, first=True)]
        while self.take("&&"):
            operands.append(self._union(start, first=False))
        self.position += 1
        self.depth -= 1
        return reduce(and_, operands), negated

    def _union(self, start: int, *, first: bool) -> CharSet:
        """The members up to the next `&&` or `]`. A `]` that comes first is a member."""
        begin = self.position
        characters: list[str] = []
        members = CharSet()
        while self.peek(2) != "&&" and (self.peek() != "]" or (first and self.position == begin)):
            item = self._range(start)
            if isinstance(item, str):
                characters.append(item)
            else:
                members |= item
        if self.position == begin:
            self.refuse("&& with nothing on one side", begin)
        return members | self._leaf(CharSet.of("".join(characters)))

    def _range(self, class_start: int) -> str | CharSet:
        start = self.position
        first = self._member(class_start)
        if self.peek() != "-" or self.peek(2) == "-]":
            return first
        if self.peek(2) == "--" or self.peek(3) == "-&&" or self.text[start] in "-]":
            self.refuse("an unescaped operator or bracket as the end of a range", start)
        self.position += 1
        last = self._member(class_start)
        if isinstance(first, CharSet) or isinstance(last, CharSet):
            self.refuse("a range that starts or ends with a class", start)
        if last < first:
            self.malformed("a range that runs backwards", start)
        return self._leaf(CharSet.between(ord(first), ord(last)))

    def _member(self, class_start: int) -> str | CharSet:
        char = self.peek()
        if not char:
            self.malformed("a class that is never closed", class_start)
        if self.rust and self.peek(2) in ("--", "~~"):
            self.refuse(f"the class operator {self.peek(2)}", self.position)
        if char == "\\":
            return self.escape(in_class=True)
        if self.peek(2) == "[:":
            return self._posix_class()
        if char == "[":
            members, negated = self._brackets()
            return ~members if negated else members
        self.position += 1
        return char

    def _posix_class(self) -> CharSet:
        start = self.position
        name, closer, _ = self.text[start + 2 : start + 12].partition(":]")
        members = unicode.posix_class(name.removeprefix("^"))
        if members is None or not closer:
            self.refuse("a [: that opens no POSIX class", start)
        self.position += len(name) + 4
        return self._leaf(members & _ASCII if self.rust else members, name.startswith("^"))


def excerpt(text: str) -> str:
    """A pattern as an error message shows it."""
    return repr(text) if len(text) <= 400 else f"{text[:400]!r}..."


def _known(members: CharSet | None) -> CharSet:
    assert members is not None
    return members
