"""From a function to an integer polynomial. Knows nothing of C, and proves nothing."""
