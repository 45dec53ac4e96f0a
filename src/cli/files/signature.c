#include "cli/files/signature.h"

#include "cli/files/header.h"

enum {
    ZIP_NAME_LENGTH_AT = 26,
    ZIP_NAME_AT = 30
};

static const char zip_magic[] = "PK\3\4";
/* The pickled number that torch.save began with, before it wrote zip files. */
static const char old_torch_magic[] = "\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";

static bool starts_with(const uint8_t *file, size_t bytes, const char *magic)
{
    return bytes >= strlen(magic) && memcmp(file, magic, strlen(magic)) == 0;
}

static bool is_zip_whose_first_name_has(const uint8_t *file, size_t bytes, const char *part)
{
    if (!starts_with(file, bytes, zip_magic) || bytes < ZIP_NAME_AT)
        return false;
    uint16_t length = 0;
    memcpy(&length, file + ZIP_NAME_LENGTH_AT, sizeof length);
    return memmem(file + ZIP_NAME_AT, min_size(length, bytes - ZIP_NAME_AT), part, strlen(part));
}

static bool has_safetensors_entries(const uint8_t *file, size_t bytes)
{
    tensor_header header;
    parse_safetensors_header(file, bytes, NULL, &header, NULL);
    return header.tensor_count > 0;
}

ascq_status require_format(const uint8_t *file, size_t bytes, file_format named, ascq_error *error)
{
    if (is_zip_whose_first_name_has(file, bytes, "/data.pkl") ||
        starts_with(file, bytes, old_torch_magic))
        return refuse(error, "it is a PyTorch archive, from torch.save; save the tensor with "
                             "safetensors.torch.save_file, as FILE.safetensors");
    if (is_zip_whose_first_name_has(file, bytes, ".npy"))
        return refuse(error, "it is a NumPy archive (.npz); unzip it, and give the .npy inside");
    if (starts_with(file, bytes, zip_magic))
        return refuse(error, "it is a zip archive, such as NumPy and PyTorch write, but it must be "
                             "raw bytes, .npy or safetensors");
    if (named != FILE_NPY && looks_like_npy(file, bytes))
        return refuse(error, "it is a NumPy file, so its name must end in .npy");
    if (named != FILE_SAFETENSORS && has_safetensors_entries(file, bytes))
        return refuse(error, "it is a safetensors file, so its name must end in .safetensors");
    return ASCQ_OK;
}
