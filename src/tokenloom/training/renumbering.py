"""A Spec with only some of its tokens, which are numbered again from 0."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from tokenloom._kernel import Pieces, Strings
from tokenloom.formats.sentencepiece import user_defined
from tokenloom.spec import BPE, Model, Slot, Spec, Unigram
from tokenloom.spec.token_ids import unknown_id
from tokenloom.spec.vocabulary import Vocabulary, named_tokens
from tokenloom.training.segmenting import with_merges_among


def ids_in_use(spec: Spec) -> list[int]:
    """The ids that anything but the model's own tables refers to, in order."""
    settings, template, vocabulary = spec.settings, spec.template, Vocabulary(spec)
    ids = (
        *(token.id for token in spec.added_tokens),
        *(slot.content for slot in (*template.single, *template.pair)),
        *(settings.unk_id, settings.bos_id, settings.pad_id, *settings.eos_ids),
        *map(vocabulary.get, (*named_tokens(spec).values(), *user_defined(spec))),
        unknown_id(spec.model),
    )
    return sorted({id for id in ids if isinstance(id, int)})


def keeping(spec: Spec, ids: Sequence[int]) -> Spec:
    """With the tokens of these ids, which rise and include `ids_in_use`."""
    new = {old: id for id, old in enumerate(ids)}
    settings, template = spec.settings, spec.template

    def slots(old: tuple[Slot, ...]) -> tuple[Slot, ...]:
        return tuple(
            Slot(new[slot.content], slot.type_id) if isinstance(slot.content, int) else slot
            for slot in old
        )

    def moved(id: int | None) -> int | None:
        return None if id is None else new[id]

    return replace(
        spec,
        model=model_keeping(spec.model, ids),
        added_tokens=tuple(replace(token, id=new[token.id]) for token in spec.added_tokens),
        template=replace(template, single=slots(template.single), pair=slots(template.pair)),
        settings=replace(
            settings,
            bos_id=moved(settings.bos_id),
            eos_ids=tuple(new[id] for id in settings.eos_ids),
            pad_id=moved(settings.pad_id),
            unk_id=moved(settings.unk_id),
        ),
    )


def model_keeping(model: Model, ids: Sequence[int]) -> Model:
    """An id that is no piece, as that of an added token may be, still takes up its new number."""
    texts = model.pieces.texts()
    places = [at for at, id in enumerate(ids) if id < len(texts) and texts[id] is not None]
    old = np.array(ids, np.int64)[places]
    new = np.full(len(texts), -1)
    new[old] = places
    pieces = Pieces(Strings(texts[id] or "" for id in old.tolist()), new[old])
    if isinstance(model, Unigram):
        unk_id = None if model.unk_id is None else int(new[model.unk_id])
        return replace(model, pieces=pieces, scores=model.scores[old], unk_id=unk_id)
    if isinstance(model, BPE):
        model = with_merges_among(model, old)
        return replace(model, pieces=pieces, merges=new[model.merges].astype(np.uint32))
    return replace(model, pieces=pieces)
