from itertools import groupby, pairwise

from tests.support.interpreter.text import (
    as_printable_bytes,
    is_space,
    mapped,
    matches,
    prepended,
    string,
)
from tokenloom import spec
from tokenloom.regex import unicode

GPT2 = spec.Pattern(r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+")


def pre_tokenize(stage, chars):
    """The words that one word, which is never empty, falls into."""
    match stage:
        case spec.BertPreTokenizer():
            words = split_at(chars, is_space, "Removed")
            return [part for word in words for part in split_at(word, is_punctuation, "Isolated")]
        case spec.ByteLevel(add_prefix_space, use_regex):
            if add_prefix_space and chars[0].text != " ":
                chars = prepended(chars, " ")
            words = pre_tokenize(spec.Split(GPT2), chars) if use_regex else [chars]
            return [as_printable_bytes(word) for word in words]
        case spec.CharDelimiterSplit(delimiter):
            return split_at(chars, delimiter.__eq__, "Removed")
        case spec.Digits(individual):
            return split_at(chars, is_numeric, "Isolated" if individual else "Contiguous")
        case spec.FixedLength(length):
            return [chars[start : start + length] for start in range(0, len(chars), length)]
        case spec.Metaspace(marker, scheme, splits):
            chars = mapped(chars, lambda char: marker if char == " " else char)
            wanted = scheme == "always" or (scheme == "first" and chars[0].opens)
            if wanted and chars[0].text != marker:
                chars = prepended(chars, marker)
            return split_at(chars, marker.__eq__, "MergedWithNext") if splits else [chars]
        case spec.Punctuation(behavior):
            return split_at(chars, is_punctuation, behavior)
        case spec.Split(pattern, behavior, invert):
            return split(chars, matches(pattern, string(chars)), behavior, invert)
        case spec.UnicodeScripts():
            return by_script(chars)
        case spec.Whitespace():
            runs = groupby(chars, lambda char: is_space(char.text) or (is_word(char.text),))
            return [list(run) for kind, run in runs if kind is not True]
        case spec.WhitespaceSplit():
            return split_at(chars, is_space, "Removed")
    raise NotImplementedError(stage)


def is_punctuation(char):
    return ord(char) in unicode.bert_punctuation()


def is_numeric(char):
    return ord(char) in unicode.numeric()


def is_word(char):
    return ord(char) in unicode.word()


def split_at(chars, test, behavior):
    spans = [(index, index + 1) for index, char in enumerate(chars) if test(char.text)]
    return split(chars, spans, behavior)


def split(chars, spans, behavior, invert=False):
    parts = []
    done = 0
    for start, end in spans:
        if done < start:
            parts.append((chars[done:start], invert))
        parts.append((chars[start:end], not invert))
        done = end
    if done < len(chars):
        parts.append((chars[done:], invert))

    if behavior == "Removed":
        return [part for part, is_delimiter in parts if not is_delimiter]
    words = [parts[0][0]]
    for (_, before), (part, this) in pairwise(parts):
        joins = {
            "Isolated": False,
            "Contiguous": before == this,
            "MergedWithPrevious": this and not before,
            "MergedWithNext": before and not this,
        }[behavior]
        words += [words.pop() + part] if joins else [part]
    return words


def by_script(chars):
    """Characters of no script join the word before them, and are lost if there is none."""
    starts, groups = unicode.script_groups()
    words = []
    current = 0
    for char in chars:
        group = groups[starts.searchsorted(ord(char.text), "right") - 1]
        if group and group != current:
            words.append([])
            current = group
        if words:
            words[-1].append(char)
    return words
