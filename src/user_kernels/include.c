/* Puts included files into a program's text. */
#include "user_kernels/include.h"

#include "base/file.h"
#include "user_kernels/headers.h"
#include "user_kernels/tokens.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

enum { MOST_SOURCE_BYTES = 64 << 20, MOST_DEPTH = 200 };

typedef struct unit {
    const char *name;
    const char *text;
    size_t folder_length; /* of the start of `name` that is its folder, with the slash */
    bool once;
    const struct unit *parent;
    int depth;
} unit;

static bool expand(qi_expansion *self, const unit *current);

static void add_quoted(qi_text *text, const char *string)
{
    qi_text_put(text, "\"");
    for (const char *at = string; *at; at++) {
        if (*at == '"' || *at == '\\')
            qi_text_put(text, "\\");
        qi_text_append(text, (unsigned char)*at < ' ' ? "?" : at, 1);
    }
    qi_text_put(text, "\"");
}

void qi_mark_line(qi_text *text, int line, const char *name)
{
    qi_text_add(text, "\n#line %d ", line);
    add_quoted(text, name);
    qi_text_put(text, "\n");
}

static bool is_file(const char *path)
{
    struct stat facts;
    return stat(path, &facts) == 0 && S_ISREG(facts.st_mode);
}

static bool is_in_folder(qi_text *path, const char *folder, size_t length, const char *name)
{
    qi_text_truncate(path, 0);
    if (*name != '/')
        qi_text_add(path, "%.*s%s", (int)length, folder,
                    length && folder[length - 1] != '/' ? "/" : "");
    qi_text_put(path, name);
    return !path->failed && is_file(path->data);
}

static bool find_file(const qi_expansion *self, const unit *from, const char *name, qi_text *path)
{
    if (is_in_folder(path, from->name, from->folder_length, name))
        return true;
    for (size_t at = 0; at < self->folders.length; at += strlen(self->folders.data + at) + 1)
        if (is_in_folder(path, self->folders.data + at, strlen(self->folders.data + at), name))
            return true;
    while (from->parent)
        from = from->parent;
    return is_in_folder(path, from->name, from->folder_length, name);
}

static bool read_file(qi_expansion *self, const char *path, const unit *parent)
{
    static const char BYTE_ORDER_MARK[] = "\xef\xbb\xbf";
    qi_text contents = {0};
    qi_error error;
    bool ok =
        qi_file_read(path, MOST_SOURCE_BYTES, &contents, &error) || qi_fail_with(self->ctx, &error);
    const char *text = qi_text_string(&contents), *slash = strrchr(path, '/');
    if (ok && strlen(text) != contents.length)
        ok = qi_fail(self->ctx, QN_ERROR_FORMAT,
                     "%s holds zero bytes, so it is not source text; if it is UTF-16, save it as "
                     "UTF-8",
                     path);
    if (strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        text += strlen(BYTE_ORDER_MARK);
    ok = ok && expand(self, &(unit){path, text, slash ? (size_t)(slash - path) + 1 : 0, false,
                                    parent, parent ? parent->depth + 1 : 0});
    qi_text_free(&contents);
    return ok;
}

/* What follows `#define macro` in the text so far, if it has that exactly once. */
static const char *definition_of(const char *text, qi_word macro)
{
    const char *value = NULL;
    int count = 0;
    for (qi_word word = qi_word_at(text); word.length; word = qi_word_after(word)) {
        qi_word keyword = qi_directive_of(word), name = qi_word_after(keyword);
        if (qi_word_is(keyword, "define") && name.length == macro.length &&
            memcmp(name.start, macro.start, macro.length) == 0) {
            value = qi_word_after(name).start;
            count++;
        }
    }
    return count == 1 ? value : "";
}

static bool read_name(const qi_expansion *self, qi_word operand, qi_text *name)
{
    const char *start = qi_word_is_name(operand)
                            ? definition_of(qi_text_string(&self->out), operand)
                            : operand.start;
    if (*start != '"' && *start != '<')
        return false;
    size_t length = strcspn(start + 1, *start == '"' ? "\"\n" : ">\n");
    qi_text_append(name, start + 1, length);
    return name->length && start[length + 1] && start[length + 1] != '\n';
}

static bool include(qi_expansion *self, const unit *from, qi_word operand, int line)
{
    qi_text name = {0}, found = {0};
    bool ok = true, named = read_name(self, operand, &name);
    if (named && qi_builtin_header(name.data, &found)) {
        ok = expand(self,
                    &(unit){name.data, qi_text_string(&found), 0, true, from, from->depth + 1});
    } else if (named && find_file(self, from, name.data, &found)) {
        ok = read_file(self, found.data, from);
    } else {
        qi_mark_line(&self->out, line, from->name);
        qi_text_put(&self->out, "#error ");
        add_quoted(&self->out, named ? name.data : "#include");
        qi_text_put(&self->out, named ? " is not in the folder of this file or in an include folder"
                                      : " needs a file name, or a macro with one definition");
    }
    self->out.failed |= name.failed || found.failed;
    qi_text_free(&name);
    qi_text_free(&found);
    return ok;
}

static bool is_pragma_once(qi_word directive)
{
    qi_word keyword = qi_directive_of(directive);
    return qi_word_is(keyword, "pragma") && qi_word_is(qi_word_after(keyword), "once");
}

static bool has_pragma_once(const char *text)
{
    qi_word word = qi_word_at(text);
    while (word.length && !is_pragma_once(word))
        word = qi_word_after(word);
    return word.length;
}

static int count_lines(const char *start, const char *end)
{
    int count = 0;
    for (; start < end; start++)
        count += *start == '\n';
    return count;
}

static bool copy_text(qi_expansion *self, const unit *current)
{
    const char *copied = current->text;
    int line = 1;
    bool has_included = false;
    qi_mark_line(&self->out, line, current->name);
    for (qi_word word = qi_word_at(copied); word.length; word = qi_word_after(word)) {
        qi_word keyword = qi_directive_of(word);
        bool includes = qi_word_is(keyword, "include"), dropped = includes || is_pragma_once(word);
        /* A #line in a branch that is not taken has no effect, so each branch starts with one. */
        bool branches = qi_word_is(keyword, "else") || qi_word_is(keyword, "elif") ||
                        qi_word_is(keyword, "endif");
        if (!dropped && !(branches && has_included))
            continue;
        const char *end = word.start + word.length;
        qi_text_append(&self->out, copied, (size_t)((dropped ? word.start : end) - copied));
        if (includes &&
            !include(self, current, qi_word_after(keyword), line + count_lines(copied, word.start)))
            return false;
        end += *end == '\n';
        line += count_lines(copied, end);
        copied = end;
        has_included = true;
        qi_mark_line(&self->out, line, current->name);
    }
    qi_text_add(&self->out, "%s\n", copied);
    return true;
}

static bool expand(qi_expansion *self, const unit *current)
{
    /* A file that includes itself does so behind a guard, which leaves nothing of it. */
    for (const unit *outer = current->parent; outer; outer = outer->parent)
        if (strcmp(outer->text, current->text) == 0)
            return true;
    if (current->depth > MOST_DEPTH || self->out.length > MOST_SOURCE_BYTES)
        return qi_fail(self->ctx, QN_ERROR_LIMIT,
                       "at %s, the includes are more than %d deep or %d MiB long", current->name,
                       MOST_DEPTH, MOST_SOURCE_BYTES >> 20);
    bool once = current->once || has_pragma_once(current->text);
    if (once) {
        uint64_t key = qi_hash_string((qi_hash){0}, current->text).low;
        qi_text_add(&self->out, "\n#ifndef QI_ONCE_%" PRIx64 "\n#define QI_ONCE_%" PRIx64, key,
                    key);
    }
    bool ok = copy_text(self, current);
    qi_text_put(&self->out, once ? "\n#endif\n" : "");
    return ok && (!self->out.failed || qi_fail_memory(self->ctx));
}

bool qi_expand_text(qi_expansion *expansion, const char *text, const char *name)
{
    return expand(expansion, &(unit){name, text});
}

bool qi_expand_file(qi_expansion *expansion, const char *path)
{
    return read_file(expansion, path, NULL);
}
