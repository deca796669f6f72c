"""The defaults that Python and the command line share. The latter must start without Numba."""

MAX_LENGTH, CAUSAL_MAX_LENGTH = 128, 1024
MASK_RATE, MASK_SHARE, RANDOM_SHARE = 0.15, 0.8, 0.1
SHORT_SEQ_PROB = 0.1
MAX_RANDOM_NEXT = 0.9
