"""Where transformers' `Trainer` is in its data, which it does not always tell a dataset.

`Trainer` reads through a loader of the accelerate library. That library never tells a collator
anything, and leaves out `dataset.set_epoch` after resuming, and on several devices. It does keep
the running loader in a shared state, which is read here if the program has imported it.
"""

import os
import sys
from typing import Any


def running_loader() -> Any:
    """The loader of accelerate's that is being read, or None."""
    state = getattr(sys.modules.get("accelerate.state"), "GradientState", None)
    return None if state is None else getattr(state(), "active_dataloader", None)


def epoch_of(loader: Any) -> int:
    return int(getattr(loader, "iteration", 0))


def run_of(loader: Any) -> tuple[int, ...]:
    """Numbers that tell this stretch of training from any other seed, rank or resumption."""
    skipped = getattr(getattr(loader, "batch_sampler", None), "skip_batches", 0)
    seed = sys.modules["torch"].initial_seed()
    return seed, int(os.environ.get("RANK", "0")), epoch_of(loader), skipped
