"""Convert a model for llama.cpp, with the tokenizer that `subword export --to gguf` wrote.

    python examples/convert_to_gguf.py LLAMA_CPP TOKENIZER_GGUF MODEL_FOLDER --outfile model.gguf

LLAMA_CPP is a clone of llama.cpp. Its converter knows a vocabulary only by a hash, and so no new
one. This runs it with its step for the vocabulary replaced, and gives it all further arguments.
"""

import importlib
import sys


def add_tokenizer(writer, path, embeddings):
    """Copy the tokenizer's keys. llama.cpp needs a token for each of the model's embeddings."""
    import gguf

    fields = gguf.GGUFReader(path).fields
    values = {
        key: field.contents() for key, field in fields.items() if key.startswith("tokenizer.")
    }
    keys = gguf.Keys.Tokenizer
    size = len(values[keys.LIST])
    if size > embeddings:
        sys.exit(f"The tokenizer has {size:,} entries, and the model only {embeddings:,}.")
    for id_ in range(size, embeddings):
        values[keys.LIST].append(f"[PAD{id_}]")
        values[keys.TOKEN_TYPE].append(gguf.TokenType.UNUSED)
        if keys.SCORES in values:
            values[keys.SCORES].append(-1000.0)
    for key, value in values.items():
        kind, *item_kinds = fields[key].types
        writer.add_key_value(key, value, kind, *item_kinds)


def main():
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    _, llama_cpp, tokenizer, *arguments = sys.argv
    sys.path.insert(0, llama_cpp)
    converter = importlib.import_module("convert_hf_to_gguf")
    get_model_class = converter.get_model_class

    def set_vocab(model):
        add_tokenizer(model.gguf_writer, tokenizer, model.hparams["vocab_size"])

    def get_class_with_tokenizer(*names, **options):
        model_class = get_model_class(*names, **options)
        model_class.set_vocab = set_vocab
        return model_class

    converter.get_model_class = get_class_with_tokenizer
    sys.argv = [converter.__file__, *arguments]
    converter.main()


if __name__ == "__main__":
    main()
