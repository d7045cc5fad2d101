/* Runs a fixed-point function on a range of inputs, and compares it with libm.
 * every_input.py builds this file, and defines the macros below.
 *
 * A double has 22 bits to spare beside a 32-bit output. To save calls, a cubic through four values
 * of libm stands for it on a block of inputs. A block where the cubic strays is halved. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#ifndef SUBJECT
#define SUBJECT f
#define INPUT int32_t
#define OUTPUT int32_t
#define INPUT_FRACTION 16
#define OUTPUT_FRACTION 16
#define FORMULA sin(x)
#endif

OUTPUT SUBJECT(INPUT x);

#define PI 3.14159265358979323846
#define MOST ((int32_t)(((int64_t)1 << (8 * sizeof(OUTPUT) - 1)) - 1))
#define LEAST (-MOST - 1)
#define TOLERANCE 0x1p-14

/* A sampled run leaves out none of the first DENSE blocks, where functions change fastest. */
enum { BLOCK = 1024, DENSE = 1024, SHORTEST = 16 };
enum { NONDECREASING, NONINCREASING, NONNEGATIVE, ODD, EVEN, PROPERTIES };

/* The outputs for `count` inputs from `first`, and a place for the next one. */
typedef struct {
    int64_t first;
    int count;
    int32_t y[BLOCK + 1];
} block;

static struct {
    int64_t count, where, witness[PROPERTIES];
    double worst;
    int broken[PROPERTIES];
} found = {.worst = -1};

static int64_t smaller(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static int64_t larger(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

/* The true value in ulps, before saturation. The input need not be an integer. */
static double truth(double input)
{
    const double x = input / (double)((int64_t)1 << INPUT_FRACTION);
    return (FORMULA) * (double)((int64_t)1 << OUTPUT_FRACTION);
}

static double error_of(int32_t y, double value)
{
    const double capped = value < MOST ? value : MOST;
    return fabs(y - (capped > LEAST ? capped : LEAST));
}

static double cubic(const double c[4], double t)
{
    return c[0] + t * (c[1] + t * (c[2] + t * c[3]));
}

/* Fits a cubic in the distance from the middle, and returns whether it can stand for libm. */
static int fit(double c[4], double middle, double radius)
{
    const double left = truth(middle - radius), centre = truth(middle);
    const double right = truth(middle + radius);
    /* On one block, no function here leaves saturation and comes back to it. */
    if ((left >= MOST && centre >= MOST && right >= MOST) ||
        (left <= LEAST && centre <= LEAST && right <= LEAST)) {
        c[0] = centre > 0 ? MOST : LEAST;
        c[1] = c[2] = c[3] = 0;
        return 1;
    }
    /* Chebyshev's nodes are at +-a and +-b. The even and the odd part are each linear in t^2. */
    const double a = radius * cos(PI / 8), b = radius * sin(PI / 8);
    const double after_a = truth(middle + a), before_a = truth(middle - a);
    const double after_b = truth(middle + b), before_b = truth(middle - b);
    const double even_a = (after_a + before_a) / 2, odd_a = (after_a - before_a) / (2 * a);
    const double even_b = (after_b + before_b) / 2, odd_b = (after_b - before_b) / (2 * b);
    c[3] = (odd_a - odd_b) / (a * a - b * b);
    c[2] = (even_a - even_b) / (a * a - b * b);
    c[1] = odd_b - c[3] * b * b;
    c[0] = even_b - c[2] * b * b;
    /* With these nodes, the error peaks at the ends and in the middle. A NaN fails the test. */
    return fabs(cubic(c, -radius) - left) <= TOLERANCE && fabs(c[0] - centre) <= TOLERANCE &&
           fabs(cubic(c, radius) - right) <= TOLERANCE;
}

static void note_error(int64_t x, double error)
{
    if (error > found.worst) {
        found.worst = error;
        found.where = x;
    }
}

static void compare(const int32_t *y, int64_t first, int count)
{
    const double radius = (count - 1) / 2.0;
    double c[4];
    if (count <= SHORTEST) {
        for (int k = 0; k < count; k++)
            note_error(first + k, error_of(y[k], truth((double)(first + k))));
    } else if (fit(c, (double)first + radius, radius)) {
        /* The first loop vectorises, and the second is seldom needed. */
        int64_t worse = 0;
        for (int k = 0; k < count; k++)
            worse |= error_of(y[k], cubic(c, k - radius)) > found.worst;
        for (int k = 0; worse && k < count; k++)
            note_error(first + k, error_of(y[k], cubic(c, k - radius)));
    } else {
        const int half = count / 2;
        compare(y, first, half);
        compare(y + half, first + half, count - half);
    }
}

static void note_break(int property, int64_t x)
{
    if (!found.broken[property]) {
        found.broken[property] = 1;
        found.witness[property] = x;
    }
}

/* Evaluates into `side` the inputs from `first` to `last`, of a range that ends at `end`. */
static void run(block *side, int64_t first, int64_t last, int64_t end)
{
    const int count = (int)larger(last - first + 1, 0);
    int32_t *y = side->y;
    side->first = first;
    side->count = count;
    if (count == 0)
        return;
    for (int k = 0; k < count; k++)
        y[k] = SUBJECT((INPUT)(first + k));
    y[count] = last < end ? SUBJECT((INPUT)(last + 1)) : y[count - 1];
    found.count += count;
    compare(y, first, count);

    int news = 0;
    const int rising = !found.broken[NONDECREASING], falling = !found.broken[NONINCREASING];
    const int positive = !found.broken[NONNEGATIVE];
    for (int k = 0; k < count; k++)
        news |=
            (rising & (y[k + 1] < y[k])) | (falling & (y[k + 1] > y[k])) | (positive & (y[k] < 0));
    for (int k = 0; news && k < count; k++) {
        if (y[k + 1] < y[k])
            note_break(NONDECREASING, first + k + 1);
        if (y[k + 1] > y[k])
            note_break(NONINCREASING, first + k + 1);
        if (y[k] < 0)
            note_break(NONNEGATIVE, first + k);
    }
}

static void mirror(int64_t x, int32_t y, int32_t opposite)
{
    if (y != opposite)
        note_break(EVEN, x);
    if (y != -(int64_t)opposite && y != LEAST && y != MOST && opposite != LEAST && opposite != MOST)
        note_break(ODD, x);
}

static void compare_sides(const block *above, const block *below)
{
    for (int k = 0; k < above->count; k++) {
        const int64_t x = above->first + k, place = -x - below->first;
        if (x == 0)
            mirror(0, above->y[k], above->y[k]);
        else if (place >= 0 && place < BLOCK && place < below->count)
            mirror(x, above->y[k], below->y[place]);
    }
}

/* The arguments are the first and last input, the stride, this job's number, and how many run. */
int main(int argc, char **argv)
{
    if (argc != 6)
        return 2;
    const int64_t first = strtoll(argv[1], NULL, 10), last = strtoll(argv[2], NULL, 10);
    const int64_t stride = strtoll(argv[3], NULL, 10);
    const int64_t job = strtoll(argv[4], NULL, 10), jobs = strtoll(argv[5], NULL, 10);
    if (stride < 1 || jobs < 1)
        return 2;
    const int64_t nearest = larger(larger(first, -last), 0) / BLOCK;
    const int64_t farthest = larger(last, -first) / BLOCK;
    static block above, below;
    int64_t turn = 0;

    /* Blocks go by magnitude, so that x meets -x, and none has a pole at 0 inside it. */
    for (int64_t index = nearest; index <= farthest; index++) {
        const int is_near_an_end = index - nearest < DENSE || farthest - index < 2;
        if ((!is_near_an_end && index % stride != 0) || turn++ % jobs != job)
            continue;
        const int64_t low = index * BLOCK, high = low + BLOCK - 1;
        run(&above, larger(low, first), smaller(high, last), last);
        run(&below, larger(-high, first), smaller(smaller(-low, -1), last), last);
        compare_sides(&above, &below);
    }

    const int32_t y = found.count > 0 ? SUBJECT((INPUT)found.where) : 0;
    printf("%.17g %lld %ld %lld", found.count > 0 ? error_of(y, truth((double)found.where)) : -1,
           (long long)found.where, (long)y, (long long)found.count);
    for (int property = 0; property < PROPERTIES; property++) {
        if (found.broken[property])
            printf(" %lld", (long long)found.witness[property]);
        else
            printf(" holds");
    }
    return 0;
}
