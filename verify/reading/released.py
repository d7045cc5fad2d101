"""Text that earlier releases wrote and the installed templates no longer do, by its fingerprint.

If a fault is found in one, move it to `WITHDRAWN` with the reason, which `verify` then prints.
"""

# NAME_masked.h and NAME_masked.c less their parameters, and the order.
MASKED = {
    "7a7c575c756b1c020d7d12e5adaa1069": 1,
    "1bb7f632b8a9d7ae322185aa4c8d3b11": 2,
    "4761c04616ad1629e9b814d5d1c257bb": 3,
    "4c82f068a10f64bd1c4e3666fdddf998": 4,
    "7f3cf3c80748b90405aa6df8dad5555f": 5,
    "fc04812891b2a60cdd5d6652e9550d0f": 6,
    "0d3e62f93c2f8b36c9f2f7560407c476": 7,
}
WITHDRAWN: dict[str, str] = {}
