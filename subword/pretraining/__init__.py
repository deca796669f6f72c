"""From text to batches for pre-training. In reading order:

    rows, store, dataset      Text is encoded once, into a `TokenDataset`
    options                   What a caller may choose
    batches                   `mlm_batches` and `causal_batches`, and the table of kinds of example
    stream                    Which examples a step has
    text, examples            What an example is made from, and the simplest kind: lines
    packed, documents, pairs  The other kinds
    masking                   The `Masker`, over the kernels in `targets` and `boundaries`

`indexed`, `collator`, `static` and `arrays` hand batches on: to a loader, or to .npy files.
"""
