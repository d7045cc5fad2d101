"""Constant time, proved on machine code by following secrets through Ghidra's p-code."""
