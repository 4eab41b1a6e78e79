# Stubs of kernels, re-exported by _core.pyi.
