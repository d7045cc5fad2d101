/* The one copy of each function that is declared SHARED, and of its tables.
 * SPDX-License-Identifier: 0BSD */
#include "params.h"

#ifdef GALACTICS_LINK_ONCE
#define GALACTICS_IN_SHARED_C
#include "chacha.h"
#include "sampling.h"
#include "transposition.h"
#endif
