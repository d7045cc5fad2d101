"""The search for the cheapest plan of a function, and its refusals."""
