import struct
from functools import cache

from tests.support.interpreter.text import (
    as_printable_bytes,
    at,
    count_leading,
    is_space,
    mapped,
    matches,
    prepended,
    regex,
    string,
)
from tokenloom import spec
from tokenloom.regex import unicode

CHINESE = regex.compile(
    "[\u4e00-\u9fff\u3400-\u4dbf\uf900-\ufaff\U00020000-\U0002a6df\U0002a700-\U0002b81f"
    "\U0002b920-\U0002ceaf\U0002f800-\U0002fa1f]"
)
NMT_DELETED = regex.compile("[\x01-\x08\x0b\x0e-\x1f\x7f\x8f\x9f]")
NMT_SPACES = regex.compile("[\t\n\x0c\r\u1680\u200b-\u200f\u2028\u2029\u2581\ufeff\ufffd]")
SYLLABLES, LEADS, VOWELS, TAILS = 0xAC00, 0x1100, 0x1161, 0x11A7


def normalize(stage, chars, notes):
    match stage:
        case spec.BertNormalizer():
            return bert(stage, chars)
        case spec.ByteLevel():
            return as_printable_bytes(chars)
        case spec.Lowercase():
            return lowercase(chars)
        case spec.Nmt():
            return mapped(chars, lambda char: NMT_SPACES.sub(" ", NMT_DELETED.sub("", char)))
        case spec.NormalForm(form):
            return normal_form(form, chars)
        case spec.Precompiled(charsmap):
            return precompiled(charsmap, chars, notes)
        case spec.Prepend(text):
            return prepended(chars, text)
        case spec.Replace(pattern, content):
            for start, end in reversed(matches(pattern, string(chars))):
                chars = chars[:start] + at(chars[end - 1], content) + chars[end:]
            return chars
        case spec.Strip(left, right):
            start = count_leading(string(chars), is_space) if left else 0
            trailing = count_leading(string(chars)[::-1], is_space) if right else 0
            return chars[start : len(chars) - trailing]
        case spec.StripAccents():
            return without(chars, unicode.combining_marks())
    raise NotImplementedError(stage)


def without(chars, unwanted):
    return [char for char in chars if ord(char.text) not in unwanted]


def lowercase(chars):
    return mapped(chars, lambda char: table("lowercase").get(char, char))


def bert(stage, chars):
    if stage.clean_text:
        chars = without(chars, unicode.bert_control())
        chars = mapped(chars, lambda char: " " if is_space(char) else char)
    if stage.handle_chinese_chars:
        chars = mapped(chars, lambda char: f" {char} " if CHINESE.match(char) else char)
    if stage.lowercase if stage.strip_accents is None else stage.strip_accents:
        chars = without(normal_form("NFD", chars), unicode.nonspacing_marks())
    return lowercase(chars) if stage.lowercase else chars


def aligned(chars, edits):
    """Deals out the origins of `chars`, in order, to rows of [new character, how many it uses].

    A character takes the first origin that it uses, or if it uses none, the last one used.
    """
    result = []
    used = 0
    for text, count in edits:
        result += at(chars[used if count > 0 else max(used - 1, 0)], text)
        used += max(count, 0)
    return result


def normal_form(form, chars):
    edits = []
    for char in chars:
        for index, part in enumerate(decomposed(char.text, compatible="K" in form)):
            place = len(edits)
            while place and 0 < combining_class(part) < combining_class(edits[place - 1][0]):
                place -= 1
            edits.insert(place, [part, int(index == 0)])
    return aligned(chars, composed(edits) if form.endswith("C") else edits)


def decomposed(char, compatible):
    if 0 <= (index := ord(char) - SYLLABLES) < 19 * 21 * 28:
        tail = chr(TAILS + index % 28) if index % 28 else ""
        return chr(LEADS + index // (21 * 28)) + chr(VOWELS + index // 28 % 21) + tail
    return table("NFKD" if compatible else "NFD").get(char, char)


def composed(edits):
    result = []
    starter = None
    for char, count in edits:
        reaches = starter is not None and (
            result[-1] is starter or combining_class(result[-1][0]) < combining_class(char)
        )
        if reaches and (both := composition(starter[0], char)):
            starter[:] = both, starter[1] + count
            continue
        result.append([char, count])
        if not combining_class(char):
            starter = result[-1]
    return result


def composition(first, second):
    lead, vowel, tail = ord(first) - LEADS, ord(second) - VOWELS, ord(second) - TAILS
    syllable = ord(first) - SYLLABLES
    if 0 <= lead < 19 and 0 <= vowel < 21:
        return chr(SYLLABLES + (lead * 21 + vowel) * 28)
    if 0 <= syllable < 19 * 21 * 28 and syllable % 28 == 0 and 0 < tail < 28:
        return chr(ord(first) + tail)
    return table("compositions").get(first + second)


@cache
def combining_class(char):
    starts, values = unicode.combining_classes()
    return int(values[starts.searchsorted(ord(char), "right") - 1])


@cache
def table(name):
    if name == "compositions":
        return {chr(a) + chr(b): chr(both) for a, b, both in unicode.compositions().tolist()}
    mapping = unicode.lowercase() if name == "lowercase" else unicode.decompositions("K" in name)
    keys, ends, codes = (column.tolist() for column in mapping)
    spans = zip(keys, [0, *ends], ends, strict=False)
    return {chr(key): "".join(map(chr, codes[start:end])) for key, start, end in spans}


def precompiled(charsmap, chars, notes):
    """New characters take the origins of the old ones in order, and any further ones the last.

    The reference charges a deleted character to the character before it. That goes wrong if there
    is none, or if that one is itself an addition. Its idea of where the text opens decides ids, so
    that is kept.
    """
    right = []
    edits = []
    done = 0
    for old, new in replacements(charsmap, string(chars)):
        own = [[char, int(index < len(old))] for index, char in enumerate(new)]
        right += aligned(chars[done : done + len(old)], own)
        done += len(old)
        edits += own
        if edits:
            edits[-1][1] += max(len(old) - len(new), 0)
    shifted = aligned(chars, edits)
    if shifted != right:
        notes.add("deleted")
    if notes.shifting:
        return shifted
    return [char._replace(opens=other.opens) for char, other in zip(right, shifted, strict=True)]


def replacements(charsmap, text):
    """Pairs of old and new text. A short cluster gives way whole to its shortest listed prefix."""
    for cluster in regex.findall(r"\X", text):
        if len(cluster.encode()) < 6 and (new := look_up(charsmap, cluster)) is not None:
            yield cluster, new
            continue
        for char in cluster:
            new = look_up(charsmap, char)
            yield char, char if new is None else new


def look_up(charsmap, text):
    """The replacement for the shortest prefix of `text` in a double-array trie, if it has one."""

    def unit(index):
        return struct.unpack_from("<I", charsmap, 4 + 4 * index)[0]

    def children(index):
        return index ^ (unit(index) >> 10 << (8 if unit(index) & 0x200 else 0))

    node = 0
    for byte in text.encode():
        node = children(node) ^ byte
        if byte == 0 or unit(node) & 0x800000FF != byte:
            return None
        if unit(node) & 0x100:
            start = 4 + struct.unpack_from("<I", charsmap)[0] + (unit(children(node)) & 0x7FFFFFFF)
            return charsmap[start : charsmap.index(0, start)].decode()
    return None
