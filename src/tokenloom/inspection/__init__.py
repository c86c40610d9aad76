"""Looking at tokenizers before a model is trained: what is wrong with one, and how two differ."""
