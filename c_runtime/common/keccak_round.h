/* A round of Keccak-f[1600], for the includer's LANE, LANE_FUNCTION and NAMED. Lane (x, y) is at
 * x + 5y. SPDX-License-Identifier: 0BSD */
LANE_FUNCTION void NAMED(keccak_theta)(LANE theta[5], const LANE in[25])
{
    LANE parity[5];
    UNROLL
    for (int x = 0; x < 5; x++) {
        parity[x] = in[x] ^ in[x + 5] ^ in[x + 10] ^ in[x + 15] ^ in[x + 20];
    }
    UNROLL
    for (int x = 0; x < 5; x++) {
        const LANE next = parity[keccak_mod5[x + 1]];
        theta[x] = parity[keccak_mod5[x + 4]] ^ (next << 1 | next >> 63);
    }
}

/* Row y after theta, rho and pi. */
LANE_FUNCTION void NAMED(keccak_row)(LANE row[5], const LANE in[25], const LANE theta[5], int y)
{
    UNROLL
    for (int x = 0; x < 5; x++) {
        const int column = keccak_mod5[x + 3 * y];
        const LANE lane = in[column + 5 * x] ^ theta[column];
        const unsigned n = keccak_rotations[column + 5 * x];
        row[x] = lane << n | lane >> ((64 - n) & 63);
    }
}

LANE_FUNCTION void NAMED(keccak_round)(LANE out[25], const LANE in[25], uint64_t constant)
{
    LANE theta[5];
    NAMED(keccak_theta)(theta, in);
    UNROLL
    for (int y = 0; y < 5; y++) {
        LANE row[5];
        NAMED(keccak_row)(row, in, theta, y);
        UNROLL
        for (int x = 0; x < 5; x++) {
            out[x + 5 * y] = row[x] ^ (~row[keccak_mod5[x + 1]] & row[keccak_mod5[x + 2]]);
        }
    }
    out[0] ^= constant;
}

/* `other` is scratch. Where it lives in memory, the caller wipes it. */
LANE_FUNCTION void NAMED(keccak_rounds)(LANE lanes[25], LANE other[25])
{
    for (int round = 0; round < KECCAK_ROUNDS; round += 2) {
        NAMED(keccak_round)(other, lanes, keccak_constants[round]);
        NAMED(keccak_round)(lanes, other, keccak_constants[round + 1]);
    }
}

#undef LANE
#undef LANE_FUNCTION
#undef NAMED
