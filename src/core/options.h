/* The caller's options, checked and completed. */
#ifndef ASCQ_CORE_OPTIONS_H
#define ASCQ_CORE_OPTIONS_H

#include "ascq/options.h"
#include "core/parallel.h"
#include "core/text.h"
#include "core/util.h"

/* Sets of chips. The 910_93 has the kernels of the 910B. */
#define SOC_310P BIT(ASCQ_ASCEND310P)
#define SOC_910B (BIT(ASCQ_ASCEND910B) | BIT(ASCQ_ASCEND910_93))
#define SOC_950 BIT(ASCQ_ASCEND950)
#define SOC_KIRIN (BIT(ASCQ_KIRINX90) | BIT(ASCQ_KIRIN9030))

text soc_set_text(uint32_t socs);

/* Copies a struct that starts with its `struct_size` over the defaults in `full`, so that fields
 * that the caller's header lacks keep them. `given` may be NULL. */
ascq_status overlay_struct(const char *name, const void *given, void *full, size_t full_size,
                           ascq_error *error);

/* Fills `options` from the caller's, which may be NULL, and `runner` from both and the machine. */
ascq_status read_options(const ascq_options *given, ascq_options *options, runner *runner,
                         ascq_error *error);

#endif
