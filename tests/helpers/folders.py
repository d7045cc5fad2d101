"""A request for each kind of folder."""

from galactics.core.campaign import Campaign
from galactics.pipeline.kinds import spec_of, steps

FUNCTION = {"kind": "function", "function": "sin(x)", "interval": [-1, 1], "error": "absolute"}
FUNCTION |= {"input": "int16_t:Q14", "output": "int32_t:Q30", "bits": 20, "sigma": None}
FALCON = {"kind": "sampler", "sigma": None, "sigma_min": "1.2778", "sigma_max": "1.8205"}
KINDS = {
    "gaussian": {"sigma": 9, "bits": 16},
    "series": {"sigma": "2^24", "queries": "2^72"},
    "original": {"sigma": 3, "bits": 12, "sampler": "original", "only": "gaussian"},
    "function": FUNCTION | {"format": 1},
    "table": {"kind": "table", "sigma": 2, "bits": 70},
    "scan": {"kind": "sampler", "sigma": 2, "bits": 20},
    "centred": FALCON | {"bits": 20},
    "one sigma": FALCON | {"sigma_min": 100, "sigma_max": 100, "bits": 20},
    "one word": {"kind": "sampler", "sigma": "2^40", "bits": 20},
    "two words": {"kind": "sampler", "sigma": "2^100", "bits": 20},
    "reduced": FUNCTION | {"function": "log(x + 2)", "output": "int64_t:Q62", "bits": 44},
    "limbs": {"kind": "sampler", "sigma": "2^70", "error": "statistical", "bits": 20},
    "public sigma": FALCON | {"sigma_max": "2^40", "public_sigma": True, "bits": 20},
}


def rendered(folder, **keys):
    """The sources alone, without the time that proving them takes."""
    spec = spec_of(keys)
    for name, text in next(steps(spec).sources(spec, Campaign(jobs=1))).items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
