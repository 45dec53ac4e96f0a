/* The names of the chips. */
#include "core/options.h"

/* The enum counts from 1. */
static const char *const soc_names[] = {"ascend310p", "ascend910b", "ascend910_93",
                                        "ascend950",  "kirinx90",   "kirin9030"};

const char *ascq_soc_name(ascq_soc soc)
{
    return (size_t)soc - 1 < COUNT_OF(soc_names) ? soc_names[soc - 1] : NULL;
}

ascq_status ascq_soc_parse(const char *name, ascq_soc *soc, ascq_error *error)
{
    REQUIRE_POINTER(error, soc);
    int index = 0;
    TRY(find_name(NAMES(soc_names, COUNT_OF(soc_names)), "soc", name, &index, error));
    *soc = (ascq_soc)(index + 1);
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
