#include "cli/help.h"

#include "core/options.h"

static void print_indented(const char *title, const char *lines)
{
    printf("%s\n", title);
    while (*lines) {
        const size_t length = strcspn(lines, "\n");
        printf("  %.*s\n", (int)length, lines);
        lines += length + (lines[length] != '\0');
    }
}

void print_overview(FILE *to, const command *const *commands, size_t count)
{
    fputs(
        "ascq computes on a CPU, bit for bit, what Huawei Ascend NPU kernels compute.\n\n"
        "It makes inputs and goldens, and judges a device's outputs. Its models come from the\n"
        "kernels' source, and have not been run beside an NPU. The files of a run appear together\n"
        "or not at all, and never replace an input. A case replaces only a case that ascq made,\n"
        "and a report only a report of its kind.\n\n"
        "usage:\n  ascq COMMAND [ARGUMENT...]\n  ascq help COMMAND|OPERATOR\n  ascq --version\n\n"
        "commands:\n",
        to);
    for (size_t i = 0; i < count; i++)
        fprintf(to, "  %-9s%s\n", commands[i]->name, commands[i]->summary);
    fputs("\noperators:\n", to);
    for (int i = 0; ascq_op_at(i); i++)
        fprintf(to, "  %-27s  %s\n", ascq_op_at(i)->name, ascq_op_at(i)->about);
    fprintf(to, "\nchips (--soc):\n  %s\n",
            soc_set_text(SOC_310P | SOC_910B | SOC_950 | SOC_KIRIN).chars);
    fputs("\nenvironment:\n"
          "  ASCQ_ISA         caps the instruction set, as --isa does, and changes no result\n"
          "  OMP_NUM_THREADS  the number of threads, which changes no result\n"
          "  TMPDIR           holds large tensors while they are rearranged\n"
          "\nexit status:\n"
          "  0  success\n"
          "  1  a comparison failed\n"
          "  2  a refusal, with its cause on standard error\n"
          "\nexample:\n"
          "  ascq gen ascend_quant_v2 x=float16:64x256 scale=float16:256 --out quant\n"
          "  ascq check quant --actual device_outputs\n",
          to);
}

void print_command_help(const command *command)
{
    print_indented("usage:", command->usage);
    printf("\n%s\n\noptions:\n", command->about);
    const option_info *info = NULL;
    for (size_t i = 0; (info = command_option(command, i)); i++) {
        text typed = {""};
        text_append(&typed, "--%s %s", info->name, info->value ? info->value : "");
        printf("  %-22s  %s\n", typed.chars, info->about);
    }
    print_indented("\nexample:", command->examples);
}

static void print_tensors(const char *title, const ascq_tensor_info *tensors, int count)
{
    printf("\n%s:\n", title);
    for (int i = 0; i < count; i++)
        printf("  %-27s  %s%s\n", tensors[i].name, tensors[i].optional ? "optional; " : "",
               tensors[i].about);
}

static void print_attribute(const ascq_op *op, const ascq_attr_info *info)
{
    char value[ASCQ_ATTR_TEXT_SIZE] = "";
    ascq_attrs_get(op, NULL, info->name, value, NULL);
    text typed = {""};
    text_append(&typed, "%s%s%s", info->name, *value ? "=" : "", value);
    printf("  %-27s  %s", typed.chars, info->about);
    for (size_t i = 0; info->kind == ASCQ_ATTR_CHOICE && info->choices[i]; i++)
        printf("%s%s%s", i ? "|" : " (", info->choices[i], info->choices[i + 1] ? "" : ")");
    putchar('\n');
}

void print_operator_help(const ascq_op *op)
{
    printf("%s: %s\n", op->name, op->about);
    uint32_t socs = 0;
    for (int i = 0; ascq_op_key(op, i); i++)
        socs |= ascq_op_key(op, i)->socs;
    if (op->default_soc != ASCQ_DEFAULT_SOC)
        printf("\nchips (--soc): %s\ndefault chip: %s\n`ascq keys %s` lists its kernels.\n",
               soc_set_text(socs).chars, ascq_soc_name(op->default_soc), op->name);
    if (op->collective)
        puts("It is a collective of --ranks ranks, and shapes are one rank's.");
    print_tensors("inputs", op->inputs, op->input_count);
    print_tensors("outputs", op->outputs, op->output_count);
    puts("\nattributes, with their defaults:");
    for (int i = 0; i < op->attr_count; i++)
        print_attribute(op, &op->attrs[i]);
}
