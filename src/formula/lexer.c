/* Splits a formula into tokens, as Python would. */
#include "formula/lexer.h"

#include "base/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_NUMBER = 400 };

/* Names may hold any character beyond ASCII, such as π. */
static bool is_name_part(char c)
{
    return qi_is_word(c) || (unsigned char)c >= 0x80;
}

static void skip_space(qi_lexer *lexer)
{
    for (;; lexer->at++) {
        if (*lexer->at == '#')
            lexer->at += strcspn(lexer->at, "\n");
        char c = *lexer->at;
        if (c == '\\' && lexer->at[1] == '\n')
            lexer->at++;
        else if (c != ' ' && c != '\t' && c != '\r' && !(c == '\n' && lexer->brackets > 0))
            return;
    }
}

static int base_of(const char *text)
{
    const char *letters = "xXoObB";
    const char *letter = text[0] == '0' && text[1] ? strchr(letters, text[1]) : NULL;
    return letter ? (const int[]){16, 8, 2}[(letter - letters) / 2] : 10;
}

static bool convert_number(const char *digits, qi_scalar *number)
{
    int base = base_of(digits);
    const char *start = base == 10 ? digits : digits + 2;
    char *stop = NULL;
    errno = 0;
    unsigned long long whole = strtoull(start, &stop, base);
    *number = qi_scalar_uint(whole);
    if (stop != start && !*stop && !errno)
        return true;
    const char *end = NULL;
    double real = qi_parse_double(digits, &end);
    bool imaginary = *end == 'j' || *end == 'J';
    *number = imaginary ? qi_scalar_complex(0, real) : qi_scalar_real(real);
    return base == 10 && !end[imaginary];
}

static bool read_number(qi_lexer *lexer, qi_token *token, qi_error *error)
{
    const char *start = lexer->at, *at = start;
    bool decimal = base_of(start) == 10, pointed = false;
    char digits[LONGEST_NUMBER + 1];
    size_t length = 0;
    for (; length < LONGEST_NUMBER; at++) {
        bool sign = decimal && (*at == '+' || *at == '-') && (at[-1] == 'e' || at[-1] == 'E');
        bool point = decimal && *at == '.' && !pointed;
        if (!qi_is_word(*at) && !sign && !point)
            break;
        pointed |= point;
        if (*at != '_' || !qi_is_word(at[1]) || at[1] == '_')
            digits[length++] = *at;
    }
    digits[length] = '\0';
    lexer->at = at;
    token->kind = QI_TOKEN_NUMBER;
    if (length == LONGEST_NUMBER || !convert_number(digits, &token->number))
        return qi_error_set(error, QN_ERROR_FORMULA, "'%.40s' is not a number", digits);
    return true;
}

static bool read_parameter(qi_lexer *lexer, qi_token *token, qi_error *error)
{
    size_t digits = strspn(lexer->at + 1, "0123456789");
    if (!digits || digits > 6)
        return qi_error_set(error, QN_ERROR_FORMULA,
                            "'$' needs the number of an argument, as in $1");
    token->kind = QI_TOKEN_PARAMETER;
    token->number = qi_scalar_int(strtol(lexer->at + 1, NULL, 10));
    lexer->at += 1 + digits;
    return true;
}

static bool read_symbol(qi_lexer *lexer, qi_token *token, qi_error *error)
{
    static const char *const LONG[] = {"...", "**=", "//=", "<<=", ">>=", "+=", "-=", "*=",
                                       "/=",  "%=",  "@=",  "&=",  "|=",  "^=", "**", "//",
                                       "<<",  ">>",  "<=",  ">=",  "==",  "!="};
    char c = *lexer->at;
    token->kind = QI_TOKEN_SYMBOL;
    for (size_t i = 0; i < QI_COUNT(LONG); i++) {
        if (c == LONG[i][0] && strncmp(lexer->at, LONG[i], strlen(LONG[i])) == 0) {
            lexer->at += strlen(LONG[i]);
            return true;
        }
    }
    if (!strchr("+-*/%@&|^~<>=()[],:;.\n", c))
        return c > ' ' && c < 127
                   ? qi_error_set(error, QN_ERROR_FORMULA, "unexpected character '%c'", c)
                   : qi_error_set(error, QN_ERROR_FORMULA, "unexpected byte 0x%02x", c);
    lexer->brackets += (c == '(' || c == '[') - (c == ')' || c == ']');
    lexer->at++;
    return true;
}

bool qi_next_token(qi_lexer *lexer, qi_token *token, qi_error *error)
{
    skip_space(lexer);
    const char *start = lexer->at;
    *token = (qi_token){.offset = (int)(start - lexer->formula)};
    bool read = true;
    if (*start == '\'' || *start == '"') {
        const char *end = strchr(start + 1, *start);
        if (!end)
            return qi_error_set(error, QN_ERROR_FORMULA, "this quote is never closed");
        token->kind = QI_TOKEN_STRING;
        token->text = (qi_span){start + 1, (int)(end - start) - 1};
        lexer->at = end + 1;
        return true;
    }
    if (qi_is_digit(*start) || (*start == '.' && qi_is_digit(start[1]))) {
        read = read_number(lexer, token, error);
    } else if (is_name_part(*start)) {
        token->kind = QI_TOKEN_NAME;
        while (is_name_part(*lexer->at))
            lexer->at++;
    } else if (*start == '$') {
        read = read_parameter(lexer, token, error);
    } else if (*start) {
        read = read_symbol(lexer, token, error);
    }
    token->text = (qi_span){*start == '\n' ? ";" : start, (int)(lexer->at - start)};
    return read;
}
