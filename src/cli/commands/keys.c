#include "ascq/registry.h"
#include "cli/command.h"
#include "cli/print.h"
#include "core/options.h"

#include <stdio.h>

static json_t *row_json(const ascq_op *op, const ascq_key_row *row)
{
    json_t *socs = json_array();
    for (ascq_soc soc = ASCQ_DEFAULT_SOC + 1; ascq_soc_name(soc); soc++)
        if (row->socs & BIT(soc))
            json_array_append_new(socs, json_string(ascq_soc_name(soc)));
    return json_pack("{s:s, s:o, s:o?, s:s, s:s}", "op", op->name, "socs", socs, "tiling_key",
                     row->key == ASCQ_ANY_KEY ? NULL : json_integer(row->key), "kernel",
                     row->kernel, "condition", row->condition);
}

static void print_row(const ascq_op *op, const ascq_key_row *row, const ascq_key_row *previous)
{
    if (op->default_soc == ASCQ_DEFAULT_SOC) {
        printf("%s has no tiling keys\n", op->name);
        return;
    }
    if (!previous || previous->socs != row->socs)
        printf("%s on %s\n", op->name, soc_set_text(row->socs).chars);
    if (row->key == ASCQ_ANY_KEY)
        printf("     -");
    else
        printf("  %4d", row->key);
    printf("  %-35s %s\n", row->kernel, row->condition);
}

/* Appends to `rows`, or prints if that is NULL. Returns how many there are. */
static int list_rows(const ascq_op *op, ascq_soc soc, json_t *rows)
{
    const ascq_key_row *previous = NULL;
    const ascq_key_row *row = NULL;
    int listed = 0;
    for (int i = 0; (row = ascq_op_key(op, i)); i++) {
        if (soc != ASCQ_DEFAULT_SOC && op->default_soc != ASCQ_DEFAULT_SOC &&
            !(row->socs & BIT(soc)))
            continue;
        if (rows)
            json_array_append_new(rows, row_json(op, row));
        else
            print_row(op, row, previous);
        previous = row;
        listed++;
    }
    return listed;
}

static ascq_status keys(invocation *call)
{
    TRY(require_words(call, 0, 1));
    const char *chip = option_value(call, "soc");
    const ascq_op *only = NULL;
    TRY(call->word_count ? ascq_op_find(call->words[0], &only, call->error) : ASCQ_OK);
    ascq_soc soc = ASCQ_DEFAULT_SOC;
    TRY(chip ? ascq_soc_parse(chip, &soc, call->error) : ASCQ_OK);

    json_t *rows = call->json ? json_array() : NULL;
    int listed = only ? list_rows(only, soc, rows) : 0;
    for (int i = 0; !only && ascq_op_at(i); i++)
        if (ascq_op_at(i)->default_soc != ASCQ_DEFAULT_SOC)
            listed += list_rows(ascq_op_at(i), soc, rows);
    if (only && !listed) {
        json_decref(rows);
        return refuse(call->error, "%s has no kernel on %s; `ascq help %s` lists its chips",
                      only->name, ascq_soc_name(soc), only->name);
    }
    if (rows)
        print_json(json_pack("{s:o}", "keys", rows));
    return ASCQ_OK;
}

static const option_info options[] = {
    {"soc", "CHIP", "lists only this chip's rows"},
    {"overflow-mode", "MODE", "is taken as in a call, and changes no key"},
};

const command command_keys = {
    .name = "keys",
    .summary = "list the tiling keys, their kernels and their conditions",
    .usage = "ascq keys [OP]",
    .about =
        "These are the tables that calls dispatch through. A call takes the first row of its chip\n"
        "whose condition holds.",
    .examples = "ascq keys flat_quant --soc ascend950",
    .options = options,
    .option_count = COUNT_OF(options),
    .takes = TAKES_JSON,
    .run = keys,
};
