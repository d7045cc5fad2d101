"""The table of the kinds of claim, by the key that holds a claim's subject.

Each has a module here, with `audit(data, path, campaign)`. That checks the claim before it loads
Sage, and returns the result with the curve that a report plots.
"""

KINDS = {
    "constant_time": "constant_time",
    "sampler": "sampler",
    "samples": "samples",
    "c": "code",
    "coefficients": "polynomial",
    "table": "table",
    "sigma": "table",
}
