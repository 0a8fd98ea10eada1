/* Reads decimal digits eight bytes at a time, with no branch on their number. */
#ifndef QI_IO_DIGITS_H
#define QI_IO_DIGITS_H

#include <stdint.h>
#include <string.h>

enum { QI_DIGIT_RUN = 8 };

/* The next QI_DIGIT_RUN bytes, the first of them lowest. A digit becomes its value, and any other
 * byte something above 9. */
static inline uint64_t qi_digits_load(const char *at)
{
    uint64_t bytes;
    memcpy(&bytes, at, sizeof bytes);
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
    bytes = __builtin_bswap64(bytes);
#endif
    return bytes ^ 0x3030303030303030;
}

/* How many digits come before the first other byte. */
static inline int qi_digits_count(uint64_t run)
{
    /* 0x76 lifts a byte above 9 to its top bit. Only such a byte carries into the next. */
    uint64_t others = ((run + 0x7676767676767676) | run) & 0x8080808080808080;
    return others ? __builtin_ctzll(others) / 8 : QI_DIGIT_RUN;
}

/* The number that the first `count` digits spell, for a count from 1 up. */
static inline uint32_t qi_digits_value(uint64_t run, int count)
{
    run <<= 8 * (QI_DIGIT_RUN - count);
    run = (run * 10 + (run >> 8)) & 0x00ff00ff00ff00ff;
    run = (run * 100 + (run >> 16)) & 0x0000ffff0000ffff;
    return (uint32_t)(run * 10000 + (run >> 32));
}

#endif
