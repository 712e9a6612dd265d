"""What a deployed controller needs: the signal layout, the facts and the timing guard.

This package uses the standard library alone. Its arithmetic runs on flat sequences of records,
so Numba can compile it for evaluation and `export` can copy its text.
"""
