"""The normalizers that rewrite characters, as the kernel's rules."""

import numpy as np

from tokenloom import spec
from tokenloom._kernel import Action, Rule, Stage
from tokenloom.regex import unicode
from tokenloom.regex.charset import CharSet, code_table

CharacterNormalizer = (
    spec.BaseCharacter
    | spec.BertNormalizer
    | spec.ByteLevel
    | spec.Lowercase
    | spec.Nmt
    | spec.NormalForm
    | spec.Precompiled
    | spec.StripAccents
)

# Ranges are pairs of a first code point and the one after the last.
# These are what BERT takes for Chinese. Unicode's Extension E starts at U+2B820, but BERT's does
# not.
_IDEOGRAPHS = (
    *(0x3400, 0x4DC0, 0x4E00, 0xA000, 0xF900, 0xFB00, 0x20000, 0x2A6E0),
    *(0x2A700, 0x2B820, 0x2B920, 0x2CEB0, 0x2F800, 0x2FA20),
)
_NMT_DELETED = (0x01, 0x09, 0x0B, 0x0C, 0x0E, 0x20, 0x7F, 0x80, 0x8F, 0x90, 0x9F, 0xA0)
_NMT_SPACES = "\t\n\f\r\u1680\u200b\u200c\u200d\u200e\u200f\u2028\u2029\u2581\ufeff\ufffd"


def stages_for(normalizers: list[CharacterNormalizer]) -> list[Stage]:
    """Packs the rules into as few passes over the text as possible.

    A rule that maps one character at a time can share a pass with any other. A pass holds at most
    one contextual rule: one that also looks at a character's neighbours, as NFC does.
    """
    passes: list[list[Rule]] = []
    for rule in (rule for normalizer in normalizers for rule in _rules(normalizer)):
        if not passes or (rule.is_contextual and any(one.is_contextual for one in passes[-1])):
            passes.append([])
        passes[-1].append(rule)
    return [Stage.rules(rules) for rules in passes]


def _rules(normalizer: CharacterNormalizer) -> list[Rule]:
    match normalizer:
        case spec.BaseCharacter():
            return [Rule.mapping(_base_characters())]
        case spec.BertNormalizer():
            return _bert(normalizer)
        case spec.ByteLevel():
            return [Rule.printable()]
        case spec.Lowercase():
            return [Rule.mapping(unicode.lowercase())]
        case spec.Nmt():
            return [_clean(CharSet(_NMT_DELETED), CharSet.of(_NMT_SPACES))]
        case spec.NormalForm(form):
            return [_normal_form(form)]
        case spec.Precompiled(charsmap):
            return [Rule.clusters(charsmap, unicode.grapheme_classes())] if charsmap else []
        case spec.StripAccents():
            return [_clean(unicode.combining_marks(), CharSet())]


def _clean(deleted: CharSet, spaces: CharSet) -> Rule:
    return Rule.actions(code_table([(Action.DELETE, deleted), (Action.TO_SPACE, spaces - deleted)]))


def _normal_form(form: str) -> Rule:
    compositions = unicode.compositions() if form.endswith("C") else np.empty(0, np.uint32)
    decompositions = unicode.decompositions(compatible="K" in form)
    return Rule.normal_form(decompositions, unicode.combining_classes(), compositions)


def _bert(bert: spec.BertNormalizer) -> list[Rule]:
    rules = []
    if bert.clean_text:
        rules.append(_clean(unicode.bert_control(), unicode.white_space()))
    if bert.handle_chinese_chars:
        rules.append(Rule.actions(code_table([(Action.PAD_WITH_SPACES, CharSet(_IDEOGRAPHS))])))
    if bert.lowercase if bert.strip_accents is None else bert.strip_accents:
        rules += [_normal_form("NFD"), _clean(unicode.nonspacing_marks(), CharSet())]
    if bert.lowercase:
        rules.append(Rule.mapping(unicode.lowercase()))
    return rules


def _base_characters() -> unicode.CharMapping:
    keys, ends, chars = unicode.decompositions(compatible=False)
    firsts = chars[np.concatenate([[0], ends[:-1]])]
    # Hangul is not in the table: 588 syllables in a row start with each leading consonant.
    syllables = np.arange(19 * 588, dtype=np.uint32)
    keys = np.concatenate([keys, 0xAC00 + syllables])
    firsts = np.concatenate([firsts, 0x1100 + syllables // 588])
    order = keys.argsort()
    return unicode.CharMapping(
        keys[order], np.arange(len(keys), dtype=np.uint32) + 1, firsts[order]
    )
