"""From steps and added tokens to the kernel's stages."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import cast

from tokenloom import spec
from tokenloom._kernel import Behavior, Pipeline, Stage, Strings
from tokenloom.compiler import rules
from tokenloom.compiler.limits import replacements_of
from tokenloom.compiler.scanners import Scanned, find_scanner, word_scanner
from tokenloom.compiler.steps import Prefix, SplitAtChars, Step, Words, normalizing_steps
from tokenloom.errors import UnsupportedError
from tokenloom.regex import unicode
from tokenloom.regex.automata import compile_pattern, dfa_automaton
from tokenloom.regex.charset import code_table
from tokenloom.regex.dfa import compile_dfa
from tokenloom.regex.syntax import Chars
from tokenloom.spec import AddedToken, Pattern
from tokenloom.spec.dummy_prefix import DropPrefix


def added_token_stages(tokens: Sequence[AddedToken], contents: Sequence[str]) -> list[Stage]:
    """Finds each token by its entry in `contents`. One that is empty is never found."""
    found = [(token, content) for token, content in zip(tokens, contents, strict=True) if content]
    if not found:
        return []
    # The flags of kernel/pre_tokenizers/added_tokens.h.
    flags = [t.special | t.single_word << 1 | t.lstrip << 2 | t.rstrip << 3 for t, _ in found]
    word = code_table([(1, unicode.word())]) if any(t.single_word for t in tokens) else None
    ids = [token.id for token, _ in found]
    return [Stage.added_tokens(Strings(content for _, content in found), ids, flags, word)]


def stages_for(steps: Sequence[Step]) -> list[Stage]:
    stages: list[Stage] = []
    for kind, group in groupby(steps, _group_of):
        if kind == "rules":
            stages += rules.stages_for(cast(list[rules.CharacterNormalizer], list(group)))
        elif kind == "isolating":
            stages += _isolating(tuple(cast(spec.Split, step).pattern for step in group))
        else:
            stages += map(_stage, group)
    return stages


def normalize(normalizers: Sequence[spec.Normalizer], texts: list[str]) -> list[str]:
    return normalized_by(stages_for(list(normalizing_steps(normalizers))), texts)


def normalized_by(stages: list[Stage], texts: list[str]) -> list[str]:
    if not stages:
        return texts
    return ["".join(part[0] for part in parts) for parts in Pipeline(stages).split(texts)]


def _group_of(step: Step) -> str:
    if isinstance(step, rules.CharacterNormalizer):
        return "rules"
    isolating = isinstance(step, spec.Split) and step.behavior == "Isolated"
    return "isolating" if isolating else "other"


def _isolating(patterns: tuple[Pattern, ...]) -> Iterator[Stage]:
    """Stages for consecutive splits that each make words of their matches and of the gaps.

    That is one scanner for all the patterns if there is one, as for DeepSeek's three, and otherwise
    a stage for each.
    """
    if whole := find_scanner(patterns):
        yield _scanning(whole, Behavior.Isolated, invert=False)
    elif len(patterns) == 1:
        yield Stage.split(compile_pattern(patterns[0]), Behavior.Isolated, False, None)
    else:
        for pattern in patterns:
            yield from _isolating((pattern,))


def _stage(step: Step) -> Stage:
    match step:
        case DropPrefix(prefix, starts, wholes):
            return Stage.drop_prefix(prefix, Strings(starts), Strings(wholes))
        case Prefix(text, when):
            return Stage.prepend(text, when)
        case SplitAtChars(members, behavior):
            automaton = dfa_automaton(compile_dfa(Chars(members)))
            return Stage.split(automaton, Behavior[behavior], False, None)
        case Words(dropped, alone, opens_word, other_run):
            scanned = word_scanner(dropped, alone, opens_word, other_run)
            return _scanning(scanned, Behavior.Removed, invert=True)
        case spec.FixedLength(length):
            return Stage.fixed_length(length)
        case spec.Replace(pattern, content):
            return Stage.replace(compile_pattern(pattern), content)
        case spec.SentencePieceNormalizer():
            return _sentencepiece(step)
        case spec.Split(pattern, behavior, invert):
            automaton = compile_pattern(pattern)
            # A scanner's pattern matches all of any text, so dropping the rest drops nothing.
            if behavior == "Removed" and invert and (whole := find_scanner((pattern,))):
                return _scanning(whole, Behavior.Isolated, invert=False)
            return Stage.split(automaton, Behavior[behavior], invert, None)
        case spec.Strip(left, right):
            return Stage.strip(left, right)
        case spec.UnicodeScripts():
            return Stage.scripts(unicode.script_groups())
    raise AssertionError(step)


def _sentencepiece(step: spec.SentencePieceNormalizer) -> Stage:
    if step.remove_extra_whitespaces and b"  " in replacements_of(step.charsmap):
        raise UnsupportedError("a character map that gives two spaces in a row is not supported")
    return Stage.sentencepiece(
        step.charsmap,
        Strings(step.protected),
        dummy_before=step.add_dummy_prefix and not step.whitespace_as_suffix,
        dummy_after=step.add_dummy_prefix and step.whitespace_as_suffix,
        squeeze=step.remove_extra_whitespaces,
        space_mark=ord(step.space),
    )


def _scanning(scanned: Scanned, behavior: Behavior, invert: bool) -> Stage:
    scanner = (scanned.grammar, scanned.classes)
    return Stage.split(dfa_automaton(scanned.dfa), behavior, invert, scanner)
