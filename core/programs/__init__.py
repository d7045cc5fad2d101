"""Straight-line programs, masked circuits, and the definitions that code is proved equal to."""
