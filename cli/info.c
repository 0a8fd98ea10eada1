/* quern info: lists the devices, or everything that OpenCL says about them. */
#include "command.h"

#include <inttypes.h>
#include <string.h>

enum { NAME_COLUMNS = 54, LINE_COLUMNS = 120, MOST_DEVICES = 64 };

typedef struct listing {
    bool json;
    int count, chosen;
    bool only_chosen;
    int platforms[MOST_DEVICES]; /* of each device */
    const char *topic;           /* of the last property */
} listing;

static void print_row(const qn_device_info *info, bool is_default)
{
    printf("%c %-2d %-11s %5u %10s  %-7s  ", is_default ? '*' : ' ', info->index,
           device_kind_name(info->kind), info->compute_units, show_size(info->memory_bytes).text,
           info->features & QN_HAS_FLOAT64 ? "yes" : "no");
    print_plain(stdout, info->name, 0);
    fputs(" (", stdout);
    print_plain(stdout, info->platform, 0);
    puts(")");
}

static int print_table(const listing *list)
{
    puts("  #  kind        units     memory  float64  name (platform)");
    for (int i = 0; i < list->count; i++) {
        qn_device_info info = {.size = sizeof info};
        if (qn_device_describe(i, &info) != QN_OK)
            return fail("device %d no longer answers", i);
        print_row(&info, i == list->chosen);
    }
    return EXIT_DONE;
}

static void print_wrapped(const qn_property *property)
{
    size_t column = NAME_COLUMNS;
    for (size_t i = 0; i < property->count; i++) {
        size_t length = strlen(property->words[i]);
        bool wraps = i && column + length + 3 > LINE_COLUMNS;
        if (wraps)
            printf(",\n%*s", NAME_COLUMNS, "");
        else if (i)
            fputs(", ", stdout);
        print_plain(stdout, property->words[i], 0);
        column = (wraps ? NAME_COLUMNS : column) + length + 2;
    }
}

static void print_property(const qn_property *property, void *user)
{
    listing *list = user;
    if (strcmp(list->topic, property->topic) != 0)
        printf("  %s\n", property->topic);
    list->topic = property->topic;
    printf("    %-*s ", NAME_COLUMNS - 5, property->name);
    if (property->kind == QN_PROPERTY_FAILED)
        printf("<the query failed: %s>", property->text);
    else if (property->kind == QN_PROPERTY_WORDS && property->count)
        print_wrapped(property);
    else
        print_plain(stdout, *property->text ? property->text : "none", 0);
    putchar('\n');
}

static void print_json_property(const qn_property *property, void *indent)
{
    printf(",\n%s\"%s\": ", (const char *)indent, property->name);
    switch (property->kind) {
    case QN_PROPERTY_FAILED:
        print_json_member(stdout, "{", "error", property->text);
        putchar('}');
        break;
    case QN_PROPERTY_NUMBER:
        printf("%" PRIu64, property->number);
        break;
    case QN_PROPERTY_BOOL:
        fputs(property->number ? "true" : "false", stdout);
        break;
    case QN_PROPERTY_TEXT:
        print_json_string(stdout, property->text);
        break;
    default:
        putchar('[');
        for (size_t i = 0; i < property->count; i++) {
            fputs(i ? ", " : "", stdout);
            if (property->kind == QN_PROPERTY_WORDS)
                print_json_string(stdout, property->words[i]);
            else
                printf("%" PRIu64, property->numbers[i]);
        }
        putchar(']');
    }
}

static qn_status print_device(listing *list, int index, bool first)
{
    if (!list->json) {
        printf("\nDevice %d%s\n", index, index == list->chosen ? " (the default)" : "");
        return qn_device_properties(index, NULL, print_property, list);
    }
    printf("%s\n        {\n          \"index\": %d,\n          \"default\": %s", first ? "" : ",",
           index, index == list->chosen ? "true" : "false");
    qn_status status = qn_device_properties(index, NULL, print_json_property, "          ");
    fputs("\n        }", stdout);
    return status;
}

static qn_status print_platform(listing *list, int index, bool first)
{
    qn_status status;
    if (list->json) {
        printf("%s\n    {\n      \"index\": %d", first ? "" : ",", index);
        status = qn_platform_properties(index, NULL, print_json_property, "      ");
        fputs(",\n      \"devices\": [", stdout);
    } else {
        printf("%sPlatform %d\n", first ? "" : "\n", index);
        list->topic = "Platform";
        status = qn_platform_properties(index, NULL, print_property, list);
    }
    int shown = 0;
    for (int i = 0; i < list->count && !status; i++)
        if (list->platforms[i] == index && (!list->only_chosen || i == list->chosen))
            status = print_device(list, i, !shown++);
    if (list->json)
        fputs(shown ? "\n      ]\n    }" : "]\n    }", stdout);
    else if (!shown)
        puts("  It has no device.");
    return status;
}

static int print_everything(listing *list)
{
    for (int i = 0; i < list->count; i++)
        if ((list->platforms[i] = qn_device_platform(i)) < 0)
            return fail("device %d does not name its platform", i);
    if (list->json)
        fputs("{\n  \"format\": \"quern-info\",\n  \"version\": 1,\n  \"platforms\": [", stdout);
    qn_status status = QN_OK;
    for (int i = 0, count = qn_platform_count(), shown = 0; i < count && !status; i++)
        if (!list->only_chosen || i == list->platforms[list->chosen])
            status = print_platform(list, i, !shown++);
    if (list->json)
        puts("\n  ]\n}");
    if (status)
        return fail(status == QN_ERROR_MEMORY ? "out of memory" : "a device no longer answers");
    return EXIT_DONE;
}

static int run(const command *self, int argc, char **argv)
{
    const char *selector = NULL;
    bool all = false;
    listing list = {0};
    const option options[] = {
        {"--device", .text = &selector}, {"--all", .flag = &all}, {"--json", .flag = &list.json}};
    int status;
    if (!parse_options(self, options, COUNT(options), &argc, argv, &status))
        return status;
    if (argc)
        return fail_usage(self, "unexpected '%s'", argv[0]);
    list.count = qn_device_count();
    list.count = list.count < MOST_DEVICES ? list.count : MOST_DEVICES;
    list.chosen = qn_device_find(selector);
    list.only_chosen = selector != NULL;
    const bool found = list.chosen >= 0 && list.chosen < list.count;
    /* Platforms without a device are worth showing to someone who wonders why. */
    if ((all || list.json) && (found || !selector))
        status = print_everything(&list);
    else if (list.count && !list.json)
        status = print_table(&list);
    fflush(stdout);
    return found ? status : finish(qn_open(selector), EXIT_FAILED);
}

const command info_command = {
    "info", "Describe the OpenCL devices",
    "Usage: quern info [--all] [--json] [--device SELECTOR]\n"
    "\n"
    "Lists the devices of all platforms. A star marks the one that would be used.\n"
    "With no device, it says why.\n"
    "\n"
    "  --all                show every platform and device property, and the image formats\n"
    "  --json               print them all as one JSON object, under their CL_ names\n"
    "  --device SELECTOR    mark this device; with --all or --json, show only this one\n"
    "\n"
    "Examples:\n"
    "  quern info\n"
    "  quern info --all --device gpu\n",
    run};
