/* Every cast from float32, in every mode: the scalar model and each instruction set give the
 * oracle's code, and so each other's. */
#include "formats/format.h"
#include "proofs/model.h"
#include "support/sample.h"

static void pack(const uint32_t *restrict codes, int bits, uint8_t *restrict packed)
{
    if (bits == 4)
        for (size_t i = 0; i < CHUNK / 2; i++)
            packed[i] = (uint8_t)(codes[2 * i] | codes[2 * i + 1] << 4);
    else if (bits == 8)
        for (size_t i = 0; i < CHUNK; i++)
            packed[i] = (uint8_t)codes[i];
    else if (bits == 16)
        for (size_t i = 0; i < CHUNK; i++)
            memcpy(packed + 2 * i, &(uint16_t){(uint16_t)codes[i]}, 2);
    else
        memcpy(packed, codes, CHUNK * sizeof *codes);
}

static void cast_with(ascq_isa isa, cast_mode mode, const float values[], uint32_t codes[])
{
    const ascq_cast_attrs attrs = {sizeof attrs, mode.dtype, mode.rounding, mode.saturate};
    const ascq_tensor x = ascq_vector(ASCQ_FLOAT32, CHUNK, values, CHUNK * sizeof *values);
    const ascq_tensor y = ascq_vector(mode.dtype, CHUNK, codes, CHUNK * sizeof *codes);
    ascq_options options = ASCQ_OPTIONS_INIT;
    options.isa = isa;
    ascq_error error;
    memset(codes, 0xA5, CHUNK / 8 * (size_t)ascq_dtype_bits(mode.dtype));
    if (ascq_cast(&x, &attrs, &y, &options, &error) != ASCQ_OK)
        give_up("%s", error.message);
}

static size_t check_tuned(const claim *claim, cast_mode mode, uint32_t first_bits,
                          const float values[], const uint32_t expected[])
{
    const int bits = ascq_dtype_bits(mode.dtype);
    size_t wrong = 0;
    for (int isa = ASCQ_SCALAR + 1; isa < ISA_COUNT; isa++) {
        if (!claim->sweep->tests[isa])
            continue;
        uint32_t actual[CHUNK];
        uint8_t packed[sizeof actual];
        pack(expected, bits, packed);
        cast_with(isa, mode, values, actual);
        wrong += count_wrong(claim, isa, first_bits, bits, packed, actual);
    }
    return wrong;
}

static size_t check_chunk(const claim *claim, uint32_t first_bits, const float values[CHUNK])
{
    cast_mode mode = *(const cast_mode *)claim->context;
    const bool tests_model = claim->sweep->tests[ASCQ_SCALAR];
    uint32_t modelled[2][CHUNK];
    if (tests_model)
        model_codes(mode, first_bits, modelled);
    size_t wrong = 0;
    for (int saturate = 0; saturate < 2; saturate++) {
        uint32_t expected[CHUNK];
        mode.saturate = saturate;
        oracle_codes(mode, first_bits, CHUNK, expected);
        if (tests_model)
            wrong += count_wrong(claim, ASCQ_SCALAR, first_bits, 32, expected, modelled[saturate]);
        wrong += check_tuned(claim, mode, first_bits, values, expected);
    }
    return wrong;
}

int main(int argc, char **argv)
{
    const sweep sweep = sweep_from(argc, argv);
    size_t wrong = 0;
    cast_mode mode;
    for (int i = 0; cast_mode_at(i, &mode); i++) {
        text name = {""};
        text_append(&name, "%s %s", ascq_dtype_name(mode.dtype), rounding_names[mode.rounding]);
        if (!mode.saturate) /* A claim covers both. */
            wrong += prove(&(claim){&sweep, name.chars, &mode}, check_chunk);
    }
    return wrong != 0;
}
