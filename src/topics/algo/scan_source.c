/* Writes a scan's types and expressions as the functions that scan_common.cl builds on. */
#include "base/fault.h"
#include "codegen/values.h"
#include "topics/algo/scan.h"

extern const char qi_cl_scan_common[];

static qn_dtype input_type(const qi_scan *scan, int input)
{
    return qi_computed_as(scan->input_types[input]);
}

/* An expression has lines of its own, so that it may end in a comment. */
static void add_function(qi_text *source, const qi_scan *scan, const char *head,
                         const char *last_parameters, const char *expression)
{
    qi_text_add(source, "static %s(", head);
    for (int i = 0; i < scan->input_count; i++)
        qi_text_add(source, "const %s %s, ", qi_types[input_type(scan, i)].value, scan->names[i]);
    qi_text_add(source, "const index_t i%s)\n{\n    return\n        %s\n    ;\n}\n\n",
                last_parameters, expression);
}

static void add_combine(qi_text *source, const qi_scan *scan)
{
    static const char HEAD[] = "static scan_value scan_combine(scan_value a, scan_value b)\n{\n";
    if (!scan->op) {
        qi_text_add(source, "%s    return\n        %s\n    ;\n}\n\n", HEAD, scan->text.combine);
        return;
    }
    /* The reader's functions are in sight, so that none is defined twice. */
    qi_writer writer = {.functions = *source};
    const qi_operand operands[] = {qi_operand_named(input_type(scan, 0), 1, "a"),
                                   qi_operand_named(input_type(scan, 0), 1, "b")};
    qi_text_add(&writer.code, "%s    ", HEAD);
    qi_write_operation(&writer, scan->op, operands, &operands[0], QI_UPDATE);
    qi_text_put(&writer.code, "    return a;\n}\n\n");
    *source = writer.functions;
    qi_text_absorb(source, &writer.code);
}

static void add_loads(qi_text *source, const qi_scan *scan, int width)
{
    qi_text_put(source, "#define SCAN_INPUTS(at)");
    for (int i = 0; i < scan->input_count; i++)
        qi_text_add(source, "%s read%d(READER_ARGUMENTS, at)", i ? "," : "", i);
    if (scan->how.segmented)
        qi_text_add(source, "\n#define SCAN_STARTS(at) read%d(READER_ARGUMENTS, at)",
                    scan->input_count);
    else
        qi_text_put(source, "\n#define SCAN_STARTS(at) 0");

    qi_operand vectors[QN_MAX_SCAN_INPUTS + 1];
    qi_text_put(source, "\n#define SCAN_LOAD_WIDE(states, at, i)");
    for (int i = 0; i < scan->input_count + scan->how.segmented; i++) {
        vectors[i] = qi_operand_named(input_type(scan, i), width, "wide%d", i);
        qi_text_add(source, " \\\n    const %s wide%d = read%d_wide(READER_ARGUMENTS, at);",
                    qi_vector_type(vectors[i].dtype, width).text, i, i);
    }
    for (int lane = 0; lane < width; lane++) {
        qi_text_add(source, " \\\n    states[%d] = scan_state_of(scan_input(", lane);
        for (int i = 0; i < scan->input_count; i++)
            qi_text_add(source, "%s, ", qi_operand_lane(&vectors[i], lane).name);
        qi_text_add(source, "i + %d), %s);", lane,
                    scan->how.segmented ? qi_operand_lane(&vectors[scan->input_count], lane).name
                                        : "0");
    }
    qi_text_put(source, "\n\n");
}

static void add_results(qi_text *source, const qi_scan *scan, int width)
{
    qi_add_types(source, "scan_", scan->dtype, 1);
    qi_text_add(source, "typedef %s scan_results;\n#define SCAN_RESULTS (scan_results)(",
                qi_vector_type(scan->dtype == QN_F16 ? QN_U16 : scan->dtype, width).text);
    for (int lane = 0; lane < width; lane++)
        qi_text_add(source, "SCAN_RESULT(%d)%s", lane, lane + 1 < width ? ", " : ")\n\n");
}

void qi_scan_write_functions(const qi_scan *scan, qi_text *source)
{
    static const char RUNNING[] = ", const scan_value previous, const scan_value item";
    const qn_scan_template *text = &scan->text;
    qi_text_add(source,
                "%s\n\ntypedef %s scan_value;\n"
                "typedef char type_bytes_must_be_at_least_the_size_of_the_type"
                "[sizeof(scan_value) <= %zu ? 1 : -1];\n\n"
                "static scan_value scan_identity(void)\n{\n    return\n        %s\n    ;\n}\n\n",
                text->preamble ? text->preamble : "", text->type, text->type_bytes, text->identity);
    add_combine(source, scan);
    add_function(source, scan, "scan_value scan_input", "", text->input);
    char head[32];
    qi_print(head, sizeof head, "%s scan_output",
             scan->dtype == QN_BOOL ? "bool" : qi_types[scan->dtype].value);
    add_function(source, scan, head, RUNNING, text->output);
    if (text->place) {
        qi_text_put(source, "#if QI_INT64\ntypedef long scan_place_t;\n#else\n"
                            "typedef int scan_place_t;\n#endif\n\n");
        add_function(source, scan, "scan_place_t scan_place", RUNNING, text->place);
    }
}

void qi_scan_write(const qi_scan *scan, int width, qi_text *source)
{
    qi_scan_write_functions(scan, source);
    add_loads(source, scan, width);
    add_results(source, scan, width);
    qi_text_add(source,
                "#define SCAN_WIDTH %d\n#define SCAN_SEGMENTED %d\n#define SCAN_PLACED %d\n"
                "#define SCAN_FAULT_INDEX %d\n\n",
                width, scan->how.segmented, scan->text.place != NULL, QI_FAULT_INDEX);
    qi_text_put(source, qi_cl_scan_common);
}
