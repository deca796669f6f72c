"""From text to batches for pre-training. In reading order:

    rows, store, dataset     Text is encoded once, into a `TokenDataset`
    views, selecting         Splits and mixtures, which copy no ids
    folders                  A dataset on disk
    running                  A dataset as running text, with line ends and marks
    interleaving             The order in which a mixture is read
    options                  What a caller may choose
    batches                  `mlm_batches` and `causal_batches`, and which examples a step has
    examples, packed, pairs  What an example is made from, and each kind
    masking                  The `Masker`, over the kernels in `targets`

`attention`, `indexed`, `collator` and `arrays` hand batches on: to a model, to a loader, or to .npy
files. `shards` hands a dataset to other trainers.
"""
