"""Short texts of the kinds that tokenizers treat in different ways, for when no files are given."""

from collections.abc import Iterator

from tokenloom.documents.reader import Document

_SAMPLES = (
    "hello world",
    "The quick brown fox doesn't jump over 12345 lazy dogs.",
    " A space in front,  two within, and one behind ",
    "def add(a, b):\n\treturn {a + b}  # <sum>\r\n\n    pass\n",
    "Grüße aus Köln, déjà vu, año",
    "cafe\u0301 ﬁn ²",
    "Καλημέρα κόσμε. Привет, мир!",
    "مرحبا بالعالم नमस्ते दुनिया สวัสดี",
    "你好，世界。こんにちは 안녕하세요",
    "🙂 👩\u200d🔬 𓀀",
)


def sample_documents() -> Iterator[Document]:
    return (Document("the samples", number, text) for number, text in enumerate(_SAMPLES))
