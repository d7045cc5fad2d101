"""Reading code: from C text to the programs of `core`."""
