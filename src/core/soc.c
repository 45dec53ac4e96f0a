/* The names of the chips. */
#include "core/options.h"

#include <fnmatch.h>

/* The enum counts from 1. */
static const char *const soc_names[] = {"ascend310p", "ascend910b", "ascend910_93",
                                        "ascend950",  "kirinx90",   "kirin9030"};

/* What devices call themselves, after "Ascend", which npu-smi leaves out. A bare "910B" is not
 * here: from a device, that is the first generation, whose kernels are others. */
static const struct {
    const char *pattern;
    ascq_soc soc;
} models[] = {
    {"310p[1-7]", ASCQ_ASCEND310P},
    {"310p3vir0[1248]", ASCQ_ASCEND310P},
    {"910b[1-4]", ASCQ_ASCEND910B},
    {"910b2c", ASCQ_ASCEND910B},
    {"910b4-1", ASCQ_ASCEND910B},
    {"910_93[0-9][0-9a-z]", ASCQ_ASCEND910_93},
    {"950pr", ASCQ_ASCEND950},
    {"950dt", ASCQ_ASCEND950},
    {"950pr_95[0-9a-z][0-9a-z]", ASCQ_ASCEND950},
    {"950dt_95[0-9a-z][0-9a-z]", ASCQ_ASCEND950},
    {"910_95", ASCQ_ASCEND950}, /* The 950's earlier name. */
    {"910_95[0-9a-z][0-9a-z]", ASCQ_ASCEND950},
};

const char *ascq_soc_name(ascq_soc soc)
{
    return (size_t)soc - 1 < COUNT_OF(soc_names) ? soc_names[soc - 1] : NULL;
}

static ascq_soc find_soc(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(soc_names); i++)
        if (strcmp(name, soc_names[i]) == 0)
            return (ascq_soc)(i + 1);
    for (size_t i = 0; i < COUNT_OF(models); i++)
        if (fnmatch(models[i].pattern, without_prefix(name, "ascend"), 0) == 0)
            return models[i].soc;
    return ASCQ_DEFAULT_SOC;
}

/* A refusal suggests no name: chips that differ in one letter differ in their arithmetic. */
ascq_status ascq_soc_parse(const char *name, ascq_soc *soc, ascq_error *error)
{
    REQUIRE_POINTER(error, name);
    REQUIRE_POINTER(error, soc);
    const ascq_soc found = find_soc(lower_case(name).chars);
    if (found == ASCQ_DEFAULT_SOC)
        return refuse(error,
                      "no soc \"%.64s\" is modelled (allowed: %s, or a model of one as its device "
                      "names it, such as Ascend910B4)",
                      name, soc_set_text(SOC_310P | SOC_910B | SOC_950 | SOC_KIRIN).chars);
    *soc = found;
    return ASCQ_OK;
}

text soc_set_text(uint32_t socs)
{
    const size_t count = (size_t)__builtin_popcount(socs >> 1);
    text list = {""};
    for (size_t i = 0, listed = 0; i < COUNT_OF(soc_names); i++)
        if (socs & BIT(i + 1))
            text_append_choice(&list, soc_names[i], listed++, count);
    return list;
}
