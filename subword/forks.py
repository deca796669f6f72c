"""Letting a forked child work, though another thread of its parent was filling a cached property.

Python 3.11's `cached_property` has one lock for all the objects of a class, and a child inherits it
as held, by a thread that the child lacks. Later versions have no lock.
"""

import functools
import os
import sys
import threading

from subword.errors import OWN_PACKAGES


def install() -> None:
    if sys.version_info < (3, 12) and hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=_renew_locks)


def _renew_locks() -> None:
    for name, module in list(sys.modules.items()):
        if module is None or name.partition(".")[0] not in OWN_PACKAGES:
            continue
        for owner in vars(module).values():
            if isinstance(owner, type) and owner.__module__ == name:
                for member in vars(owner).values():
                    if isinstance(member, functools.cached_property):
                        vars(member)["lock"] = threading.RLock()
