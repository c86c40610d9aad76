// Runs llama.cpp's tokenizer for tools/llama_cpp.py, which builds this file.
//
// It loads the GGUF file that it is given, and prints the ids at which generation stops. Each
// request is then a line "SPECIAL SIZE" and that many bytes of text, and each answer a line of ids.
#include <iostream>

#include "llama-model-loader.h"
#include "llama-vocab.h"

// These belong to a part of llama.cpp that is not built. Only a split model needs them.
int32_t llama_split_path(char*, size_t, const char*, int32_t, int32_t) {
    return 0;
}
int32_t llama_split_prefix(char*, size_t, const char*, int32_t, int32_t) {
    return 0;
}

int main(int, char** arguments) {
    llama_log_set([](ggml_log_level, const char*, void*) {}, nullptr);
    std::vector<std::string> splits;
    llama_model_loader loader(nullptr, nullptr, nullptr, arguments[1], splits, nullptr,
                              LLAMA_LOAD_MODE_MMAP, false, true, false, nullptr, nullptr);
    llama_vocab vocab;
    vocab.load(loader, loader.llm_kv);
    for (llama_token id = 0; id < llama_token(vocab.n_tokens()); ++id) {
        if (vocab.is_eog(id)) {
            std::cout << id << ' ';
        }
    }
    std::cout << std::endl;
    bool special;
    for (size_t size; std::cin >> special >> size && std::cin.ignore();) {
        std::string text(size, '\0');
        std::cin.read(text.data(), std::streamsize(size));
        for (const llama_token id : vocab.tokenize(text, special, special)) {
            std::cout << id << ' ';
        }
        std::cout << std::endl;
    }
}
