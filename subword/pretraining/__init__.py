"""From ids to batches: datasets on disk, examples, masking, the batch stream and the collator."""
