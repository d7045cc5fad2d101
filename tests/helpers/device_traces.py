"""Whole calls of ML-DSA on a Cortex-M4 under the tracer, a fixed key against random ones.

Traces must take one path, and what is made public decides the path. So where a value is about to be
revealed, each trace's shares after the first are drawn again, to give the value of trace 0, which
has the fixed key. Everything that stays masked is still that trace's own.

The portable C also branches on whether a mask is too large. It is given masks that never are.
"""

import re
from collections import defaultdict
from functools import reduce

import numpy as np
from device import MESSAGE, PUBLIC, RENEWED, RND, SEED, SIGNATURE, Chip
from dilithium_py.ml_dsa import ML_DSA_44
from lockstep import RAM, Machine, Score, limit
from masked import masks_that_are_kept

Q, N, KEY = 8380417, 256, RAM + 0x1_0000
SIGNING = (
    *("key_is_whole", "masked_begin", "masked_keccak", "masked_expand_mask"),
    *("masked_matrix_product", "masked_challenge", "secret_transform", "masked_response"),
    *("reveal_is_short", "masked_finish", "renew_key"),
)
KEY_GENERATION = ("masked_seeds", "masked_keccak", "masked_expand_s", "masked_row")
BETWEEN = "between the stages"
# The first attempt at this message is kept, by the key of the zero seed.
KEPT_AT_ONCE = b"\x05"


class Campaign:
    """`scores` has every sample of a call, under the innermost stage that was running."""

    def __init__(self, firmware, traces, stages, masked=True):
        self.firmware, self.traces, self.masked = firmware, traces, masked
        self.machine, self.rng = Machine(firmware.program, traces), np.random.default_rng(2)
        self.scores, self._running = defaultdict(Score), [BETWEEN]
        self.shares = firmware.order + 1
        for address, symbol in ((f.value, f.name) for f in firmware.program.image.functions):
            name = re.sub(r"(_portable)?(\..*)?$", "", symbol)  # a compiler's own suffixes
            if name in stages:
                self.machine.hook(address, lambda _, name=name: self._enter(name))
            elif found := re.search(r"_unmask(\d*)_order1$", name):
                width = int(found[1] or 1)
                self.machine.hook(address, lambda m, n=width: self._same_bits(m["r1"], n))
            elif name == "reveal_shares":
                self.machine.hook(address, lambda m: self._same_bits(m["r0"], 2))
            elif name == "reveal_block":
                self.machine.hook(address, lambda _: self._same_block())
            elif name in ("fill", "chacha_fill"):
                self.machine.hook(address, lambda _: self._fill())

    def masks(self, rows, below=2**32):
        return self.rng.integers(0, below, (rows, self.traces), np.uint32) * np.uint32(self.masked)

    def secrets(self, fixed, varying):
        """A column for each trace: `fixed` in the first half."""
        return np.where(np.arange(self.traces) < self.traces // 2, fixed[:, None], varying)

    def _fill(self):
        moduli = [Q] if self.firmware.target == "portable" else []
        words = masks_that_are_kept(self.machine["r2"] // 4, moduli, self.masks)
        self.machine.write(self.machine["r1"], words)
        return True

    def _xor_shares(self, value, count):
        masks = [self.masks(len(value)) for _ in range(count - 1)]
        return [reduce(np.bitwise_xor, masks, value), *masks]

    def _summands(self, value, count):
        masks = [self.masks(len(value), Q) for _ in range(count - 1)]
        return [(value + sum(Q - mask for mask in masks)) % Q, *masks]

    def _close(self):
        self.scores[self._running[-1]] |= self.machine.score()

    def _enter(self, stage):
        self._close()
        self._running.append(stage)
        depth, hooks, back = self.machine["sp"], self.machine.hooks, self.machine["lr"] & ~1

        def leave(machine):
            if machine["sp"] == depth:
                self._close()
                self._running.pop()
                del hooks[back]

        if back not in hooks:  # which a tail call would find there
            self.machine.hook(back, leave)
        else:
            del self._running[-2]

    def _same_bits(self, address, width):
        shares = self.machine.read(address, self.shares * width).reshape(self.shares, width, -1)
        rest = shares[0] ^ np.bitwise_xor.reduce(shares)[:, :1]
        self.machine.write(address + 4 * width, np.vstack(self._xor_shares(rest, self.shares - 1)))

    def _same_block(self):
        address = self.machine["r1"]
        shares = self.machine.read(address, self.shares * N).reshape(self.shares, N, -1)
        rest = sum(shares)[:, :1] + Q - shares[0]
        self.machine.write(address + 4 * N, np.vstack(self._summands(rest, self.shares - 1)))

    def _keys(self, msk):
        """New shares for each trace, in version 2 of docs/formats.md. The public part is common."""
        count = N * (self.firmware.scheme.macros["K"] + self.firmware.scheme.macros["L"])
        start, eta = len(msk) - 4 * self.shares * (count + 10), self.firmware.scheme.macros["ETA"]
        stored = np.frombuffer(msk[start:], np.uint32).reshape(self.shares, -1)
        small = self.rng.integers(Q - eta, Q + eta + 1, (count, self.traces), np.uint32)
        s = self.secrets(sum(stored)[:count], small) % Q
        varying = self.rng.integers(0, 2**32, (8, self.traces), np.uint32)
        k = self.secrets(np.bitwise_xor.reduce(stored)[count:-2], varying)
        epoch = self.rng.integers(0, 2**64, self.traces, np.uint64) | np.uint64(1)
        public = np.frombuffer(msk[3:start], np.uint32)[:, None].repeat(self.traces, 1)
        rows = [public]
        parts = self._summands(s, self.shares), self._xor_shares(k, self.shares)
        for share in map(np.vstack, zip(*parts, strict=True)):
            checksum = np.full(self.traces, 0xCBF29CE484222325, np.uint64)
            for word in (*public, *share):
                checksum = (checksum ^ word) * np.uint64(0x100000001B3)
            rows += [share, (checksum ^ epoch).view(np.uint32).reshape(-1, 2).T]
        # The header has three bytes, so every word lies across two of memory, as it does in use.
        head = np.full((1, self.traces), int.from_bytes(bytes(1) + msk[:3], "little"), np.uint32)
        words = np.vstack([head, *rows, 0 * head])
        return words[:-1] >> 8 | words[1:] << 24

    def _run(self, *call):
        try:
            self.machine.call(*call)
            assert self.machine["r0"] == 0
        finally:
            self._close()

    def sign(self, msk, message, in_place=False):
        self.machine.write(KEY, self._keys(msk))
        self.machine.write(MESSAGE, message)
        self.machine.write(RND, bytes(32))
        self._run(*self.firmware.signing(len(message), KEY, KEY if in_place else RENEWED))

    def keypair(self, xi):
        varying = self.rng.integers(0, 2**32, (8, self.traces), np.uint32)
        secret = self.secrets(np.frombuffer(xi, np.uint32), varying)
        self.machine.write(KEY, np.vstack(self._xor_shares(secret, self.shares)))
        self._run(self.firmware.symbol("keypair_from_shares"), PUBLIC, RENEWED, KEY, SEED)

    def output(self, address, size):
        """Bytes that every trace has."""
        words = self.machine.read(address, -(-size // 4))
        assert (words == words[:, :1]).all()
        return words[:, 0].tobytes()[:size]


def signed(firmware, traces, masked=True, in_place=False):
    campaign, sk = (
        Campaign(firmware, traces, SIGNING, masked),
        ML_DSA_44._keygen_internal(bytes(32))[1],
    )
    campaign.sign(Chip(firmware).imported(sk), KEPT_AT_ONCE, in_place)
    assert campaign.output(SIGNATURE, 2420) == ML_DSA_44.sign(sk, KEPT_AT_ONCE, deterministic=True)
    return campaign


def leaking(campaign):
    most = limit(sum(score.samples for score in campaign.scores.values()), campaign.traces)
    print(f"\n{campaign.traces} traces, limit {most:.1f}")
    for stage, score in campaign.scores.items():
        print(f"  {stage}: {score.samples} samples, largest t {score.t:.1f}, {score.place}")
    return {stage for stage, score in campaign.scores.items() if score.t > most}
