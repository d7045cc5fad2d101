/* The usual way to check an exp: one call of mpfr_exp at 128 bits for each input. */
#include <mpfr.h>

double check(int count)
{
    mpfr_t value;
    double sum = 0;
    mpfr_init2(value, 128);
    for (long x = 0; x < count; x++) {
        mpfr_set_si(value, -29 * x, MPFR_RNDN);
        mpfr_div_ui(value, value, 92450, MPFR_RNDN);
        mpfr_exp(value, value, MPFR_RNDN);
        sum += mpfr_get_d(value, MPFR_RNDN);
    }
    mpfr_clear(value);
    return sum;
}
