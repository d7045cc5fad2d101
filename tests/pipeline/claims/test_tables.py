"""Claims about tables, and the search for the best one, against mpmath and brute force."""

import random
from itertools import accumulate, pairwise, product

import mpmath
import pytest
from mpmath import mpf
from support import ROOT, cli, cli_json

import galactics
from galactics.core.distributions.tables import ScannedTable
from galactics.core.specs.table import TableSpec
from galactics.verify.bounds.divergence import ideal_for, is_optimal

FALCON, FRODO = (
    (ROOT / f"examples/{name}-table.toml").read_text() for name in ("falcon", "frodo-640")
)
# HAWK-256's table for the even coset, halved, as 15 and 63 bits.
HAWK = [
    (0x4D70, 0x71FBD58485D45050), (0x0F80, 0x54114F1DC2FA7AC9), (0x0144, 0x42F74ADDA0B5AE61),
    (0x000A, 0x252E2152AB5D758B), (0, 0x0FDE62196C1718FC), (0, 0x00127325DDF8CEBA),
    (0, 0x000008100822C548), (0, 0x0000000152A6E9AE), (0, 0x000000000014DA4A), (0, 0x7B),
]  # fmt: skip
HAETAE = [
    3266, 6520, 9748, 12938, 16079, 19159, 22168, 25096, 27934, 30674, 33309, 35833, 38241, 40531,
    42698, 44742, 46663, 48460, 50135, 51690, 53128, 54454, 55670, 56781, 57794, 58712, 59541,
    60287, 60956, 61554, 62085, 62556, 62972, 63337, 63657, 63936, 64178, 64388, 64569, 64724,
    64857, 64970, 65066, 65148, 65216, 65273, 65321, 65361, 65394, 65422, 65444, 65463, 65478,
    65490, 65500, 65508, 65514, 65519, 65523, 65527, 65529, 65531, 65533, 65534,
]  # fmt: skip


def audit(folder, text, **options):
    (folder / "claim.toml").write_text(text)
    return galactics.audit(folder / "claim.toml", **options)


def ideal(distribution, sigma, center=0):
    sigma, center = mpf(sigma), mpf(center)
    values = range(int(center - 25 * sigma) - 9, int(center + 25 * sigma) + 9)
    if distribution == "rounded":
        near = {z: -abs(z - center) for z in values}
        return {
            z: mpmath.ncdf(d + 0.5, 0, sigma) - mpmath.ncdf(d - 0.5, 0, sigma)
            for z, d in near.items()
        }
    weights = {z: mpmath.npdf(z, center, sigma) for z in values if z >= 0 or distribution != "half"}
    total = sum(weights.values())
    return {z: weight / total for z, weight in weights.items()}


def oracle(weights, q, order=513, first=0, signed=False):
    """Bits by the definition. An order of None is statistical distance."""
    p = dict.fromkeys(q, 0)
    for (z, weight), sign in product(enumerate(weights, first), (1, -1 if signed else 1)):
        p[sign * z] += mpf(weight) / sum(weights) / 2
    if order is None:
        return -mpmath.log(sum(abs(p[z] - q[z]) for z in q) / 2, 2)
    ratios = [(p[z], p[z] / q[z]) for z in q if p[z]]
    if order == "inf":
        return -mpmath.log(max(r for _, r in ratios) - 1, 2)
    if order == 1:
        return -mpmath.log(mpmath.expm1(sum(x * mpmath.log(r) for x, r in ratios)), 2)
    return -mpmath.log(sum(x * r ** (order - 1) for x, r in ratios) ** (1 / mpf(order - 1)) - 1, 2)


def weights_of(bits, tails):
    return [a - b for a, b in pairwise([2**bits, *tails, 0])]


@pytest.mark.parametrize(
    ("text", "renyi", "statistical"), [(FALCON, 77.934, 68.964), (FRODO, 14.915, 14.477)]
)
def test_the_published_tables_have_their_known_bits(tmp_path, text, renyi, statistical):
    found = audit(tmp_path, text, report=tmp_path / "r.html")
    assert (found.verdict, abs(found.proved_bits - renyi) < 0.002) == ("holds", True)
    assert "share of the error" in (tmp_path / "r.html").read_text()
    found = audit(tmp_path, text.replace("order =", 'error = "statistical" #'))
    assert (found.verdict, abs(found.proved_bits - statistical) < 0.002) == ("fails", True)


def test_hawk_and_haetae_agree_with_mpmath(tmp_path):
    found = audit(
        tmp_path,
        "sigma = 1.01\nbits = 70\n[table]\nbits = 78\nsigned = true\n"
        "limb_bits = 63\n"
        f"tails = {[list(row) for row in HAWK]}",
    )
    weights = weights_of(78, [high << 63 | low for high, low in HAWK])
    assert (
        found.proved_bits
        <= oracle(weights, ideal("discrete", "1.01"), signed=True)
        <= found.attained_bits
    )
    assert (found.verdict, found.attained_bits - found.proved_bits < 0.002) == ("holds", True)
    found = audit(
        tmp_path,
        'sigma = 16\ndistribution = "half"\norder = 2\nbits = 12\n'
        f"[table]\nbits = 16\ninclusive = true\ncumulative = {HAETAE}",
    )
    weights = weights_of(16, [65535 - c for c in HAETAE])
    assert found.proved_bits <= oracle(weights, ideal("half", 16), 2) <= found.attained_bits


@pytest.mark.parametrize("seed", range(30))
def test_random_tables_in_every_layout_agree_with_mpmath(tmp_path, seed):
    draw, kind = random.Random(seed), ("discrete", "half", "rounded")[seed % 3]
    sigma, center, bits = (
        draw.choice(["0.4", "1.3", "3.7"]),
        draw.choice([0, 0, "0.3", "2.5"]),
        draw.choice([10, 40, 130]),
    )
    order, signed = draw.choice([None, 0.5, 1, 2, 2.5, 513, "inf"]), center == 0 and kind != "half"
    q = ideal(kind, sigma, center)
    rows = [z for z in q if q[z] > 2.0**-bits and (z >= 0 or not signed)]
    weights = [int(q[z] * 2**bits * (1 + (signed and z > 0))) for z in rows]
    weights[draw.randrange(len(rows))] += 2**bits - sum(weights)
    sums = list(accumulate(weights))
    layout = draw.choice([
        f"weights = {list(map(str, weights))}", f"cumulative = {list(map(hex, sums))}",
        f"inclusive = true\ncumulative = {[str(c - 1) for c in sums]}",
        f"tails = {[str(2**bits - c) for c in sums]}",
    ])  # fmt: skip
    measure = 'error = "statistical"' if order is None else f'order = "{order}"'
    found = audit(
        tmp_path,
        f'sigma = {sigma}\ncenter = {center}\ndistribution = "{kind}"\n{measure}\n'
        f"bits = 1\n[table]\nbits = {bits}\nfirst = {rows[0]}\n"
        f"signed = {str(signed).lower()}\n{layout}",
    )
    truth = oracle(weights, q, order, rows[0], signed)
    assert found.proved_bits <= truth <= found.attained_bits < found.proved_bits + 0.002


@pytest.mark.parametrize("quotes", ["", '"""'])
def test_a_table_pasted_from_c_reads_as_it_stands(tmp_path, quotes):
    tails = [int(text) for text in FALCON.partition("tails")[2].split('"')[1::2]]
    limbs = [[t >> k & 0xFFFFFF for k in (48, 24, 0)] for t in tails] + [[0, 0, 0]] * 2
    head = FALCON.partition("tails")[0] + f"limb_bits = 24\ntails = {quotes}"
    flat = "".join(f"\t{a}u, {b:#x}UL, UINT32_C({c}), /* row ] */\n" for a, b, c in limbs)
    nested = "".join(f"{{{a}, {b}, {c}U}}, // it's a row\n" for a, b, c in limbs)
    for body in (flat, nested):
        assert audit(tmp_path, f"{head}{{\n{body}}};{quotes}\n") == audit(tmp_path, FALCON)
    assert audit(tmp_path, FRODO.replace("32767,", "32767, 0, 0")) == audit(tmp_path, FRODO)


@pytest.mark.parametrize(
    ("old", "new", "reading"),
    [
        ("inclusive = true", "", "inclusive = true"),
        ('"rounded"', '"discrete"', 'distribution = "rounded"'),
        ("signed = true\ninclusive = true", "", "signed = true and inclusive = true"),
        ('"2.8"', '"2.8 * sqrt(2*pi)"', 'sigma = "(2.8 * sqrt(2*pi)) / sqrt(2*pi)"'),
        ("14.9", "15", None),
    ],
)
def test_a_false_claim_names_a_reading_that_holds(tmp_path, old, new, reading):
    found = audit(tmp_path, FRODO.replace(old, new))
    assert (found.verdict, found.holds_as) == ("fails", reading)


def test_the_costliest_row_and_the_security_that_is_left(tmp_path):
    found = audit(tmp_path, FALCON.replace('"28824"', '"29824"'))
    assert (found.verdict, found.worst_row) == ("fails", 16)
    left = (256 - 2**75 * mpmath.log(1 + mpf(2) ** -77.934, 2)) * 512 / 513
    assert 0 <= left - audit(tmp_path, FALCON).security_left < 0.011
    found = audit(
        tmp_path, FALCON.replace("order =", 'error = "statistical" #').replace("2^75", "2^20")
    )
    assert (found.security_left, "loses at most 207.04 bits" in found.notes[-1]) == (48.96, True)


@pytest.mark.parametrize(
    ("table", "status", "message"),
    [
        ("tails = [3, 9]", 2, "entry 1 is out of order"),
        ("cumulative = [9, 3]", 2, "entry 1 is out of order"),
        ("tails = [256, 3]", 2, "does not fit 8 bits"),
        ("weights = [200, 55]", 2, "add up to 255"),
        ("tails = [9]\nweights = [256]", 2, "it has tails and weights"),
        ("tails = [[1, 2]]", 2, "needs limb_bits"),
        ("limb_bits = 4\ntails = [[1, 16]]", 2, "does not fit 4 bits"),
        ("tails = [1.5]", 2, "must be an integer"),
        ("first = -1\ntails = [200, 9]", 1, "outside the support"),
    ],
)
def test_a_bad_table_gets_one_message(tmp_path, table, status, message):
    (tmp_path / "c.toml").write_text(
        f'sigma = 1\ndistribution = "half"\nbits = 3\n[table]\nbits = 8\n{table}'
    )
    done = cli("audit", tmp_path / "c.toml")
    assert (done.returncode, message in done.stderr, done.stderr.count("\n")) == (status, True, 1)


def test_the_best_table_beats_falcons_and_ties_with_frodos(tmp_path):
    arguments = ["--sigma", "1.8205", "--distribution", "half", "--table-bits", 72]
    status, found = cli_json("table", *arguments, "--claim", tmp_path / "c.toml")
    assert (status, round(found["proved_bits"], 2), found["optimal"]) == (0, 78.41, True)
    assert galactics.audit(tmp_path / "c.toml").verdict == "holds"
    found = galactics.table("2.8", distribution="rounded", order=200, table_bits=15)
    assert (found.proved_bits, found.signed) == (audit(tmp_path, FRODO).proved_bits, True)


@pytest.mark.parametrize(
    ("kind", "sigma", "center", "order"),
    [
        ("half", "0.6", 0, 513),
        ("discrete", "0.55", 0, 2),
        ("rounded", "0.2", "0.3", 30),
        ("discrete", "0.33", "-7.2", None),
    ],
)
def test_small_tables_equal_a_search_of_them_all(kind, sigma, center, order):
    """Three rows hold all the weight here: a unit in any other would be many times too much."""
    measure = {"order": order} if order else {"error": "statistical"}
    found = galactics.table(sigma, center=center, distribution=kind, table_bits=8, **measure)
    q, signed = ideal(kind, sigma, center), found.signed
    first = 0 if center == 0 else round(float(center)) - 1
    x = [float(q[z] * 256) * (1 + (signed and z > 0)) for z in range(first, first + 3)]

    def cost(weights):
        if order is None:
            return sum(abs(w - each) for w, each in zip(weights, x, strict=True))
        return sum(
            each * min(w / each, 3.5) ** order if order > 99 else each * (w / each) ** order
            for w, each in zip(weights, x, strict=True)
        )

    best = min(((a, b, 256 - a - b) for a in range(257) for b in range(257 - a)), key=cost)
    assert 0 <= oracle(best, q, order, first, signed) - found.proved_bits < 0.002


@pytest.mark.parametrize(
    ("sigma", "options"),
    [
        ("3.2", {"error": "statistical", "bits": 192}),
        ("0.85", {"bits": 100}),
        ("0.1", {"bits": 60}),
        ("0.1", {"bits": 30, "center": "1/2"}),
        ("20", {"bits": 30, "center": "-pi", "distribution": "rounded"}),
        pytest.param("1000", {"bits": 200}, marks=pytest.mark.campaign),
    ],
)
def test_the_table_for_a_precision_is_the_narrowest(sigma, options):
    found = galactics.table(sigma, **options)
    assert (found.proved_bits >= options["bits"], found.optimal) == (True, True)
    if found.table_bits > 8:
        narrower = options | {"bits": None, "table_bits": found.table_bits - 1}
        assert galactics.table(sigma, **narrower).proved_bits < options["bits"]


def test_one_unit_out_of_place_is_not_optimal():
    spec = TableSpec.of({"sigma": 2, "table_bits": 12, "order": 3})
    tails, q = galactics.table(2, table_bits=12, order=3).tails, ideal_for(spec.gaussian, 12)
    for k, step in product(range(len(tails)), (-1, 0, 1)):
        moved = ScannedTable(12, (*tails[:k], tails[k] + step, *tails[k + 1 :]), 0, True)
        assert is_optimal(moved, q, spec.measure) == (step == 0)


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("--sigma 0.09 --bits 9", 2, "from 0.1 to 1000"),
        ("--sigma 2 --table-bits 257", 2, "from 8 to 256"),
        ("--sigma 2", 2, "give either"),
        ("--sigma 2 --bits 2^-40", 2, "write 40"),
        ("--sigma 2 --bits 9 --order 1", 2, "above 1"),
        ("--sigma 2 --bits 9 --target avx2", 2, "needs --out"),
        ("--sigma 2 --bits 400", 1, "reaches only"),
    ],
)
def test_a_bad_request_names_its_cause(arguments, status, message):
    done = cli("table", *arguments.split())
    assert (done.returncode, message in done.stderr) == (status, True)
