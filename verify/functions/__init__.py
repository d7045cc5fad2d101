"""Proofs about the code of a function with range reduction: its error and its shape."""
