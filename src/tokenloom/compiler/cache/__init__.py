"""The compiled cache: loaded tokenizers, compiled once and from then on mapped from a file.

It is only a cache. Whatever is wrong with an entry or its folder, the tokenizer is compiled as if
there were none. To use an entry, these modules import neither NumPy nor msgspec.
"""
