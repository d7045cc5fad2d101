"""Running compiled code, and judging each of its results."""
