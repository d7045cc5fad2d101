"""Masking: bitsliced gadgets at any order."""
