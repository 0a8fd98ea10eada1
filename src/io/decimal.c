/* Reads and writes the numbers in tables. */
#include "io/decimal.h"

#include "base/text.h"
#include "io/digits.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

/* A double has at most 767 significant digits, behind at most 323 zeros. */
enum { LONGEST_NUMBER = 1200, LARGEST_EXPONENT = 99999 };
enum { RUN_SCALE = 100000000 }; /* ten to the power of QI_DIGIT_RUN */

/* The value is digits * 10^exponent, unless the digits overflowed. */
typedef struct number {
    bool negative, overflowed;
    uint64_t digits;
    int exponent;
    const char *first, *last; /* the digits with their marks */
} number;

static size_t prefix_length(const char *at, const char *end, const char *word)
{
    size_t length = strlen(word);
    return (size_t)(end - at) >= length && memcmp(at, word, length) == 0 ? length : 0;
}

static inline const char *take_digits(const char *at, const char *end, number *out)
{
    uint64_t digits = out->digits;
    for (; end - at >= QI_DIGIT_RUN && digits < UINT64_MAX / RUN_SCALE; at += QI_DIGIT_RUN) {
        uint64_t run = qi_digits_load(at);
        if (qi_digits_count(run) < QI_DIGIT_RUN)
            break;
        digits = digits * RUN_SCALE + qi_digits_value(run, QI_DIGIT_RUN);
    }
    for (; at < end && qi_is_digit(*at); at++) {
        unsigned digit = (unsigned)(*at - '0');
        if (digits >= UINT64_MAX / 10 && (digits > UINT64_MAX / 10 || digit > UINT64_MAX % 10))
            out->overflowed = true;
        digits = digits * 10 + digit;
    }
    out->digits = digits;
    return at;
}

/* Takes the ",234,567" of 1,234,567. The Indian 12,34,567 will do too. NULL if it is neither. */
static const char *take_groups(const char *at, const char *end, char mark, number *out)
{
    /* The last three are the no-break space, its narrow form and the curly apostrophe. */
    const char *const separators[] = {mark == '.' ? "," : ".", " ",           "'", "\xc2\xa0",
                                      "\xe2\x80\xaf",          "\xe2\x80\x99"};
    for (size_t i = 0; i < QI_COUNT(separators); i++) {
        size_t length, group = 0;
        while ((length = prefix_length(at, end, separators[i])) != 0) {
            const char *first = at + length;
            if (group == 2 && *separators[i] != ',')
                return NULL;
            at = take_digits(first, end, out);
            group = (size_t)(at - first);
            if (group != 2 && group != 3)
                return NULL;
        }
        if (group)
            return group == 3 ? at : NULL;
    }
    return at;
}

static bool take_exponent(const char *at, const char *end, number *out)
{
    if ((*at | ' ') != 'e' && (*at | ' ') != 'd') /* Fortran writes 1.0D+03 */
        return false;
    bool negative = ++at < end && *at == '-';
    at += at < end && (*at == '-' || *at == '+');
    int power = 0;
    const char *first = at;
    for (; at < end && qi_is_digit(*at); at++)
        power = power < LARGEST_EXPONENT ? power * 10 + (*at - '0') : power;
    out->exponent += negative ? -power : power;
    return at == end && at > first;
}

static inline bool scan(const char *at, const char *end, char mark, number *out)
{
    *out = (number){.first = at};
    if (at == end || end - at > LONGEST_NUMBER)
        return false;
    if (*at == '-' || *at == '+') {
        out->negative = *at++ == '-';
    } else if (prefix_length(at, end, QI_MINUS_SIGN)) {
        out->negative = true;
        at += strlen(QI_MINUS_SIGN);
    }
    out->first = at;
    at = take_digits(at, end, out);
    ptrdiff_t count = at - out->first;
    if (at < end && *at != mark && count >= 1 && count <= 3 && *out->first != '0')
        at = take_groups(at, end, mark, out);
    if (!at)
        return false;
    if (at < end && *at == mark) {
        const char *fraction = at + 1;
        at = take_digits(fraction, end, out);
        out->exponent = (int)(fraction - at);
        count += at - fraction;
        if (at == fraction && mark == ',')
            return false; /* that comma is a delimiter */
    }
    out->last = at;
    return count && (at == end || take_exponent(at, end, out));
}

static double convert_slowly(const number *n)
{
    char text[LONGEST_NUMBER + 16];
    size_t length = 0;
    for (const char *at = n->first; at < n->last; at++)
        if (qi_is_digit(*at))
            text[length++] = *at;
    text[length++] = 'e';
    text[length++] = n->exponent < 0 ? '-' : '+';
    for (int place = 1000000, power = n->exponent < 0 ? -n->exponent : n->exponent; place;
         place /= 10)
        text[length++] = (char)('0' + power / place % 10);
    text[length] = '\0';
    return qi_parse_double(text, NULL);
}

/* clang-format off */
static const uint64_t FIVES[] = {
    1, 5, 25, 125, 625, 3125, 15625, 78125, 390625, 1953125, 9765625, 48828125, 244140625,
    1220703125, 6103515625, 30517578125, 152587890625, 762939453125, 3814697265625, 19073486328125,
    95367431640625, 476837158203125, 2384185791015625, 11920928955078125, 59604644775390625,
    298023223876953125, 1490116119384765625, 7450580596923828125};
/* clang-format on */

static double power_of_two(int exponent)
{
    uint64_t bits = (uint64_t)(exponent + DBL_MAX_EXP - 1) << (DBL_MANT_DIG - 1);
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* 10^n is 5^n * 2^n, and the twos are exact. So each path below rounds once. */
static inline double convert(const number *n)
{
    size_t power = (size_t)(n->exponent < 0 ? -n->exponent : n->exponent);
    if (n->overflowed || power >= QI_COUNT(FIVES) || FLT_EVAL_METHOD != 0)
        return convert_slowly(n);
    uint64_t five = FIVES[power];
    if (!n->digits || !((n->digits | five) >> DBL_MANT_DIG)) {
        double digits = (double)(int64_t)n->digits, factor = (double)(int64_t)five;
        return (n->exponent < 0 ? digits / factor : digits * factor) * power_of_two(n->exponent);
    }
#ifdef __SIZEOF_INT128__
    __extension__ typedef unsigned __int128 wide;
    if (n->exponent >= 0)
        return (double)((wide)n->digits * five) * power_of_two(n->exponent);
    /* A quotient of 62 or 63 bits, whose last bit also stands for any remainder. */
    int shift = 62 + __builtin_clzll(n->digits) - __builtin_clzll(five);
    if (shift < 0)
        return convert_slowly(n);
    wide scaled = (wide)n->digits << shift;
    uint64_t quotient = (uint64_t)(scaled / five);
    quotient |= (wide)quotient * five != scaled;
    return (double)(int64_t)quotient * power_of_two(n->exponent - shift);
#else
    return convert_slowly(n);
#endif
}

/* Microsoft's C library writes -nan(ind), and before 2015 wrote 1.#INF00 and -1.#IND00e+000. */
static bool read_microsoft_word(const char *start, const char *end, char mark, double *value)
{
    static const char *const WORDS[] = {"#INF", "#IND", "#QNAN", "#SNAN"};
    *value = NAN;
    if (prefix_length(start, end, "nan(") || prefix_length(start, end, "NAN(")) {
        for (start += strlen("nan("); start < end && qi_is_word(*start);)
            start++;
        return end - start == 1 && *start == ')';
    }
    if (end - start < 2 || start[0] != '1' || start[1] != mark)
        return false;
    for (size_t i = 0; i < QI_COUNT(WORDS); i++) {
        size_t length = prefix_length(start + 2, end, WORDS[i]);
        const char *at = start + 2 + length;
        while (at < end && *at && strchr("0eE+", *at))
            at++;
        *value = i ? NAN : INFINITY;
        if (length && at == end)
            return true;
    }
    return false;
}

static bool read_word(const char *start, const char *end, double *value)
{
    static const struct {
        const char *word;
        double value;
    } WORDS[] = {
        {"nan", NAN}, {"inf", INFINITY}, {"infinity", INFINITY}, {"true", 1}, {"false", 0}};
    char word[sizeof "infinity"] = "";
    if ((size_t)(end - start) >= sizeof word)
        return false;
    memcpy(word, start, (size_t)(end - start));
    for (size_t i = 0; i < QI_COUNT(WORDS); i++) {
        *value = WORDS[i].value;
        if (qi_equal_folded(word, WORDS[i].word))
            return true;
    }
    return false;
}

bool qi_decimal_read(const char *start, const char *end, char mark, double *value)
{
    number n;
    if (scan(start, end, mark, &n))
        *value = convert(&n);
    else if (!read_word(n.first, end, value) && !read_microsoft_word(n.first, end, mark, value))
        return false;
    *value = n.negative ? -*value : *value;
    return true;
}

int qi_decimal_read_complex(const char *start, const char *end, char mark, double parts[2])
{
    if (end - start > 2 && *start == '(' && end[-1] == ')')
        start++, end--;
    if (start == end || !strchr("jJiI", end[-1]))
        return 0;
    end--;
    parts[0] = 0;
    if (qi_decimal_read(start, end, mark, &parts[1]))
        return 1;
    /* Exponents have signs too, so each sign is tried. Older NumPy wrote 1+-2j. */
    for (const char *sign = start + 1; sign < end && sign - start <= LONGEST_NUMBER; sign++) {
        if ((*sign != '+' && *sign != '-') || !qi_decimal_read(start, sign, mark, &parts[0]))
            continue;
        const char *imaginary = sign + (prefix_length(sign, end, "+-") > 0);
        return qi_decimal_read(imaginary, end, mark, &parts[1]) ? 2 : 0;
    }
    return 0;
}

bool qi_decimal_read_whole(const char *start, const char *end, char mark, qi_scalar *value)
{
    number n;
    double real;
    if (!scan(start, end, mark, &n) || n.overflowed) {
        if (!qi_decimal_read(start, end, mark, &real) || real != trunc(real) ||
            fabs(real) >= 0x1p53)
            return false;
        *value = qi_scalar_int((int64_t)real);
        return true;
    }
    for (; n.digits && n.exponent < 0 && n.digits % 10 == 0; n.exponent++)
        n.digits /= 10;
    for (; n.digits && n.exponent > 0 && n.digits <= UINT64_MAX / 10; n.exponent--)
        n.digits *= 10;
    *value = n.negative ? qi_scalar_int((int64_t)(0 - n.digits)) : qi_scalar_uint(n.digits);
    return !n.digits || (!n.exponent && !(n.negative && value->integer > 0));
}

size_t qi_decimal_write(char *out, qi_scalar value, char mark)
{
    if (!qi_is_float(value.dtype))
        return (size_t)(qi_is_unsigned(value.dtype)
                            ? qi_print(out, QI_DECIMAL_ROOM, "%" PRIu64, (uint64_t)value.integer)
                            : qi_print(out, QI_DECIMAL_ROOM, "%" PRId64, value.integer));
    if (!isfinite(value.real))
        return (size_t)qi_print(out, QI_DECIMAL_ROOM, "%s",
                                isnan(value.real) ? "nan"
                                : value.real < 0  ? "-inf"
                                                  : "inf");
    /* Readers go through a double, and for some float32 values that takes one more digit. */
    int digits = value.dtype == QN_F64 ? DBL_DIG : value.dtype == QN_F32 ? FLT_DIG : 3;
    size_t length;
    double back = 0;
    do {
        length = (size_t)qi_print(out, QI_DECIMAL_ROOM, "%.*g", digits, value.real);
        qi_decimal_read(out, out + length, '.', &back);
    } while (qi_scalar_cast(qi_scalar_real(back), value.dtype).real != value.real &&
             ++digits <= DBL_DECIMAL_DIG);
    if (!strpbrk(out, ".e")) {
        memcpy(out + length, ".0", sizeof ".0");
        length += strlen(".0");
    }
    char *point = strchr(out, '.');
    if (point)
        *point = mark;
    return length;
}
