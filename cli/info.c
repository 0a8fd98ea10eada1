/* quern info: lists the devices, or everything that OpenCL says about them. */
#include "command.h"
#include "json.h"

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
    const char *problem = qn_device_problem(info->index);
    if (problem)
        printf("     A last resort: %s.\n", problem);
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

static json_t *property_to_json(const qn_property *property)
{
    switch (property->kind) {
    case QN_PROPERTY_FAILED:
        return json_pack("{so}", "error", json_from_text(property->text));
    case QN_PROPERTY_NUMBER:
        return json_from_count(property->number);
    case QN_PROPERTY_BOOL:
        return json_boolean(property->number);
    case QN_PROPERTY_TEXT:
        return json_from_text(property->text);
    default:
        break;
    }
    json_t *items = json_array();
    for (size_t i = 0; i < property->count; i++)
        json_array_append_new(items, property->kind == QN_PROPERTY_WORDS
                                         ? json_from_text(property->words[i])
                                         : json_from_count(property->numbers[i]));
    return items;
}

static void add_property(const qn_property *property, void *object)
{
    json_object_set_new(object, property->name, property_to_json(property));
}

static bool shows_device(const listing *list, int platform, int index)
{
    return list->platforms[index] == platform && (!list->only_chosen || index == list->chosen);
}

static qn_status add_platform(const listing *list, int index, json_t *platforms)
{
    json_t *platform = json_pack("{si}", "index", index), *devices = json_array();
    qn_status status = qn_platform_properties(index, NULL, add_property, platform);
    for (int i = 0; i < list->count && !status; i++) {
        if (!shows_device(list, index, i))
            continue;
        json_t *device = json_pack("{si, sb}", "index", i, "default", i == list->chosen);
        const char *problem = qn_device_problem(i);
        if (problem)
            json_object_set_new(device, "problem", json_string(problem));
        status = qn_device_properties(i, NULL, add_property, device);
        json_array_append_new(devices, device);
    }
    json_object_set_new(platform, "devices", devices);
    json_array_append_new(platforms, platform);
    return status;
}

static qn_status print_platform(listing *list, int index, bool first)
{
    printf("%sPlatform %d\n", first ? "" : "\n", index);
    list->topic = "Platform";
    qn_status status = qn_platform_properties(index, NULL, print_property, list);
    bool has_device = false;
    for (int i = 0; i < list->count && !status; i++) {
        if (!shows_device(list, index, i))
            continue;
        has_device = true;
        printf("\nDevice %d%s\n", i, i == list->chosen ? " (the default)" : "");
        status = qn_device_properties(i, NULL, print_property, list);
    }
    if (!has_device)
        puts("  It has no device.");
    return status;
}

static int print_everything(listing *list)
{
    for (int i = 0; i < list->count; i++)
        if ((list->platforms[i] = qn_device_platform(i)) < 0)
            return fail("device %d does not name its platform", i);
    json_t *platforms = list->json ? json_array() : NULL;
    qn_status status = QN_OK;
    for (int i = 0, count = qn_platform_count(), shown = 0; i < count && !status; i++) {
        if (list->only_chosen && i != list->platforms[list->chosen])
            continue;
        status = list->json ? add_platform(list, i, platforms) : print_platform(list, i, !shown++);
    }
    if (list->json) {
        json_t *object =
            json_pack("{ss, si, so}", "format", "quern-info", "version", 1, "platforms", platforms);
        print_json(stdout, object, JSON_REPORT);
    }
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
