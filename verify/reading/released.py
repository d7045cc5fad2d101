"""The masked text that releases have written, by its fingerprint.

That text is reviewed and tested, but not proved. It is pinned here, so that a change to the
installed library gets no certificate until it is listed too. If a fault is found in one,
move it to `WITHDRAWN` with the reason, which `verify` then prints.
"""


def _by_order(*releases: str) -> dict[str, int]:
    return {mark: order for marks in releases for order, mark in enumerate(marks.split(), 1)}


# NAME_masked.h and NAME_masked.c less their parameters, for the orders 1 to 7.
MASKED = _by_order(
    """
    7a7c575c756b1c020d7d12e5adaa1069 1bb7f632b8a9d7ae322185aa4c8d3b11
    4761c04616ad1629e9b814d5d1c257bb 4c82f068a10f64bd1c4e3666fdddf998
    7f3cf3c80748b90405aa6df8dad5555f fc04812891b2a60cdd5d6652e9550d0f
    0d3e62f93c2f8b36c9f2f7560407c476
    """,
)
# The same, for text that can also take a series near zero.
MASKED_WITH_SERIES = _by_order(
    # At 0259d85.
    """
    6268449fcfa53c4a8e5f23165b20e872 d435306afdec1ffdf4652f6a30452e33
    9856496476ac7e001090148a4cc90d2b 810d428742b2436c9ba6669667a3297f
    6c41d223cee4fa0080484e42983e4280 b08355754a5ccb7601ae0043b5d30531
    0a9e901bd1a21dac1e2bd5a3fa37ffc8
    """,
    # As installed.
    """
    d2d26f5447fc8e0d6283586c42fc9325 62cc5a751576e51490a13487e0f10d83
    b2c71607dcedcd68622168013309b162 6d1a0268cb4612c0c7f5067e82b6bfa7
    22a2769eff6d3b49a22ec987e0f24268 0dc376a8b572484f22c57acad94649f4
    73e789d3eeaf38f018a91a0c57bad979
    """,
)
# The same, for a masked sampler that only scans a table.
MASKED_SCANS = _by_order(
    # At 0259d85.
    """
    7f08a04b7eca9d3f8b9d08df919fc76a 4d1ad16a106c74d59b80a4a47709945a
    439754825e5c6f5f4e70d2e9dc89f5a5 051790b23e58c2c34077c8df7c2bd69e
    cfb9aff1ea98169c3f029f6020839dc6 f499fe42454fd2d0ff232774ae4a4e6e
    0e8164a461b31bc82becc0a11918aacd
    """,
    # As installed.
    """
    eebae38b6f48401cfaf89281f7c546ba da746e5254fa998a40c0b628ce450feb
    489693181ed486a6fdff768a4514878c 8c24f65fc822ceeee00ab28944432f10
    8a42c7714ca787ec9dda2fbab91082c0 7c89bfdeb6496c037ba854d58fdfae28
    4b2eed9d29009a7b74cb221ef17b41b3
    """,
)
WITHDRAWN: dict[str, str] = {}
