"""Samplers of each usual shape, with what an oracle needs to know of the bytes that they draw."""

import json
from dataclasses import dataclass, field

import mpmath

import galactics

HEAD = """#include <stddef.h>
#include <stdint.h>
uint8_t next_u8(void);
uint16_t next_u16(void);
uint32_t next_u32(void);
uint64_t next_u64(void);
void randombytes(uint8_t *out, size_t size);
"""
GENERATORS = ("next_u8", "next_u16", "next_u32", "next_u64", "randombytes")


def write(folder, code, claim, file="s.c", **keys):
    """A claim about the function `sample`, which names the generators that the code calls."""
    (folder / file).write_text(HEAD * (file == "s.c") + code + "\n")
    used = [name for name in GENERATORS if name in code]
    own = {"source": file, "symbol": "sample"}
    own |= {"uniform": [name for name in used if name != "randombytes"]}
    own |= {"random": [name for name in used if name == "randombytes"]}
    lines = [claim, "[sampler]", *(f"{k} = {_toml(v)}" for k, v in (own | keys).items())]
    (folder / "claim.toml").write_text("\n".join(lines) + "\n")
    return folder / "claim.toml"


def _toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {_toml(each)}" for key, each in value.items()) + "}"
    return f"[{', '.join(map(_toml, value))}]" if isinstance(value, list) else json.dumps(value)


def audit(*arguments, **keys):
    return galactics.audit(write(*arguments, **keys))


def weight(z, sigma, centre=0):
    return mpmath.exp(-((z - mpmath.mpf(centre)) ** 2) / (2 * mpmath.mpf(sigma) ** 2))


def tails(sigma, bits, zero=0.5, rows=None):
    """Of the magnitude, rounded to nearest. A `zero` of 1 gives those of the half Gaussian."""
    weights = [zero, *(weight(z, sigma) for z in range(1, 400))]
    found = [int(mpmath.nint(sum(weights[k:]) / sum(weights) * 2**bits)) for k in range(1, 200)]
    return [each for each in found if each][:rows]


def listed(numbers):
    return "{" + ", ".join(f"{each}u" for each in numbers) + "}"


def scan(table, test="u < tails[i]", end="return word & 1 ? -row : row;"):
    return f"""static const uint64_t tails[] = {listed(table)};
int32_t sample(void)
{{
    for (;;) {{
        uint64_t word;
        randombytes((uint8_t *)&word, sizeof word);
        const uint64_t u = word >> 1;
        int32_t row = 0;
        for (size_t i = 0; i < sizeof tails / sizeof *tails; i++) {{
            row += {test};
        }}
        {end}
    }}
}}"""


DROP_NEGATIVE_ZERO = "if (row == 0 && (word & 1)) continue;\n        return word & 1 ? -row : row;"


def proposal(candidate, test="<"):
    """For sigma 2."""
    keep = [int(weight(z, 2) * 2**63) for z in range(19)]
    return f"""static const uint64_t keep[] = {listed(keep)};
int32_t sample(void)
{{
    int32_t z;
    do {{
        {candidate}
    }} while (!(next_u64() >> 1 {test} keep[z < 0 ? -z : z]));
    return z;
}}"""


BIASED = "z = (int32_t)(next_u32() % 37) - 18;"
UNBIASED = "do { z = (int32_t)(next_u32() & 63) - 18; } while (z > 18);"


def centred(ln2="0.6931471805599453"):
    """In the shape of Falcon's, with a Taylor series for its exp."""
    table = tails("1.8205", 72, zero=1)
    series = [int(mpmath.nint(2**63 / mpmath.factorial(k))) for k in range(19)]
    return f"""static const uint8_t highs[] = {listed(each >> 64 for each in table)};
static const uint64_t lows[] = {listed(each % 2**64 for each in table)};
static const uint64_t series[] = {listed(series)};
static uint64_t upper(uint64_t a, uint64_t b)
{{
    return (uint64_t)((unsigned __int128)a * b >> 64);
}}
static uint64_t chance(int row, int z, double centre, double sigma)
{{
    const double x = (z - centre) * (z - centre) / (2 * sigma * sigma) - row * row / 6.6284405;
    const int halvings = (int)(x / {ln2});
    const uint64_t rest = (uint64_t)((x - halvings * {ln2}) * 0x1p63);
    uint64_t sum = series[18];
    for (int k = 17; k >= 0; k--) {{
        sum = series[k] - upper(sum, rest << 1);
    }}
    return halvings > 63 ? 0 : upper(sum, (uint64_t)(1.2778 / sigma * 0x1p64)) << 1 >> halvings;
}}
int sample(double centre, double sigma)
{{
    for (;;) {{
        const uint64_t low = next_u64();
        const int high = next_u8();
        int row = 0;
        for (size_t i = 0; i < sizeof highs; i++) {{
            row += (high < highs[i]) | ((high == highs[i]) & (low < lows[i]));
        }}
        const int z = next_u8() & 1 ? row + 1 : -row;
        const uint64_t bound = chance(row, z, centre, sigma);
        int difference = 0;
        for (int shift = 56; shift >= 0 && difference == 0; shift -= 8) {{
            difference = next_u8() - (int)(bound >> shift & 255);
        }}
        if (difference < 0) {{
            return z;
        }}
    }}
}}"""


def _knuth_yao():
    """A walk of at most 16 steps, down the bits of a half Gaussian's probabilities."""
    total = sum(weight(z, 1.5) for z in range(20))
    rows = [int(weight(z, 1.5) / total * 2**16) for z in range(7)]
    return f"""static const uint16_t rows[] = {listed(rows)};
int sample(void)
{{
    for (;;) {{
        unsigned bits = next_u16();
        int distance = 0;
        for (int column = 0; column < 16; column++) {{
            distance = 2 * distance + (int)(bits & 1);
            bits >>= 1;
            for (int row = 6; row >= 0; row--) {{
                distance -= rows[row] >> (15 - column) & 1;
                if (distance < 0) {{
                    return row;
                }}
            }}
        }}
    }}
}}"""


@dataclass(frozen=True)
class Specimen:
    """`sizes` has the bytes that one round may take from each generator, and a round that wants
    more is the next one. Where those are too many to list, `fields` say how they are used, and
    `tapes` makes the bytes from the fields' values."""

    code: str
    ideal: dict
    sizes: dict = field(default_factory=dict)
    fields: tuple = ()
    tapes: object = None
    arguments: tuple = ()
    keys: dict = field(default_factory=dict)

    @property
    def claim(self):
        return "\n".join(f"{key} = {json.dumps(value)}" for key, value in self.ideal.items())

    def write(self, folder, code=None):
        keys = {"arguments": [*map(str, self.arguments)]} | self.keys
        return write(folder, code or self.code, self.claim, **keys)


def _near(sigma, bits, **keys):
    return {"sigma": sigma, "error": "statistical", "bits": bits} | keys


def _binomial(eta):
    return {"distribution": "binomial", "eta": eta, "error": "exact"}


def little(value, size):
    return value.to_bytes(size, "little")


NARROW = {
    "a scan with a sign": Specimen(
        f"""static const uint16_t below[] = {listed(2**15 - 1 - t for t in tails(2.8, 15))};
int16_t sample(void)
{{
    const uint16_t word = next_u16(), u = word >> 1, sign = word & 1;
    uint16_t row = 0;
    for (size_t k = 0; k < sizeof below / 2; k++) {{
        row += (uint16_t)(below[k] - u) >> 15;
    }}
    return (int16_t)((-sign ^ row) + sign);
}}""",
        _near(2.8, 13),
        {"next_u16": 2},
    ),
    "sums of bits": Specimen(
        """int sample(void)
{
    uint8_t b[3];
    randombytes(b, 3);
    const uint32_t t = b[0] | (uint32_t)b[1] << 8 | (uint32_t)b[2] << 16;
    const uint32_t d = (t & 0x249249) + (t >> 1 & 0x249249) + (t >> 2 & 0x249249);
    return (int)(d >> 6 & 7) - (int)(d >> 15 & 7);
}""",
        _binomial(3),
        {"randombytes": 3},
    ),
    "a Knuth-Yao walk": Specimen(
        _knuth_yao(), _near(1.5, 13, distribution="half"), {"next_u16": 2}
    ),
    "a lazy comparison": Specimen(
        f"""static const uint16_t keep[] = {listed(int(weight(z, 1.5) * 65535) for z in range(9))};
int sample(void)
{{
    for (;;) {{
        uint8_t first;
        randombytes(&first, 1);
        const int z = (first & 15) - 8, bound = keep[z < 0 ? -z : z];
        int difference = next_u8() - (bound >> 8);
        if (difference == 0) {{
            difference = next_u8() - (bound & 255);
        }}
        if (difference < 0) {{
            return z;
        }}
    }}
}}""",
        _near(1.5, 14),
        {"randombytes": 1, "next_u8": 2},
    ),
    "a centre and doubles": Specimen(
        """int sample(double centre, double sigma)
{
    int z;
    double y;
    do {
        z = next_u8() % 16 - 7;
        y = 1 - (z - centre) * (z - centre) / (2048 * sigma * sigma);
        for (int k = 0; k < 10; k++) {
            y = y * y;
        }
    } while (next_u16() >= (uint32_t)(y * 65536));
    return z;
}""",
        _near(1.25, 10, center=0.375),
        {"next_u8": 1, "next_u16": 2},
        arguments=(0.375, 1.25),
    ),
    "a uniform float": Specimen(
        f"""static const float tails[] = {{{", ".join(f"{t / 2**22!r}f" for t in tails(2, 22))}}};
int sample(void)
{{
    const int32_t low = next_u16(), high = next_u8();
    const float u = (float)((high & 127) << 16 | low) / 8388607.0f;
    int row = 0;
    while (row < (int)(sizeof tails / sizeof *tails) && u < tails[row]) {{
        row++;
    }}
    return high >> 7 ? -row : row;
}}""",
        _near(2, 19),
        {"next_u8": 1, "next_u16": 2},
    ),
    "a remainder below a limit": Specimen(
        """int sample(void)
{
    uint32_t x;
    do {
        x = next_u16();
    } while (x >= 65536 - 65536 % 37);
    return (int)(x % 37) - 18;
}""",
        {"distribution": "uniform", "range": [-18, 18], "error": "exact"},
        {"next_u16": 2},
    ),
    "a batch of candidates": Specimen(
        """int sample(void)
{
    for (;;) {
        uint8_t b[3];
        int values[3], kept[3];
        randombytes(b, 3);
        for (int k = 0; k < 3; k++) {
            values[k] = (b[k] & 3) - 1;
            kept[k] = (b[k] >> 2) < 64 - 32 * values[k] * values[k];
        }
        for (int k = 0; k < 3; k++) {
            if (kept[k]) {
                return values[k];
            }
        }
    }
}""",
        _binomial(1),
        {"randombytes": 3},
    ),
}


def falcons_tapes(row, side, trial):
    lazy = bytes([row >> 64, side]) + trial.to_bytes(8, "big")
    return {"next_u64": little(row % 2**64, 8), "next_u8": lazy}


FALCONS_FIELDS = (("steps", 72), ("each", 1), ("steps", 64))
WIDE = {
    "a signed scan": Specimen(
        scan(tails("3.2", 63, zero=1), end=DROP_NEGATIVE_ZERO),
        _near("3.2", 60),
        fields=(("each", 1), ("steps", 63)),
        tapes=lambda sign, u: {"randombytes": little(2 * u + sign, 8)},
    ),
    "a uniform proposal": Specimen(
        proposal(UNBIASED),
        _near(2, 60),
        fields=(("each", 7), ("steps", 64)),
        tapes=lambda z, u: {"next_u32": little(z, 4), "next_u64": little(u, 8)},
    ),
    "a given centre": Specimen(
        centred(),
        {"sigma": 1.5, "center": 0.25, "bits": 77},
        fields=FALCONS_FIELDS,
        tapes=falcons_tapes,
        arguments=(0.25, 1.5),
    ),
}
