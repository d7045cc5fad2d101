"""Programs for a function between fixed-point formats, on words of any width."""
