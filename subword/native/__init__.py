"""What the kernels are built from: the jit decorators, intrinsics, hash tables and a heap."""
