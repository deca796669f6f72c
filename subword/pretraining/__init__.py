"""From text to batches for pre-training. In reading order:

    rows, store, dataset     Text is encoded once, into a `TokenDataset`
    options                  What a caller may choose
    batches                  `mlm_batches` and `causal_batches`, and which examples a step has
    examples, packed, pairs  What an example is made from, and each kind
    masking                  The `Masker`, over the kernels in `targets`

`indexed`, `collator` and `arrays` hand batches on: to a loader, or to .npy files.
"""
