#include "cli/files/staging.h"

#include "cli/case.h"
#include "cli/files/workspace.h"
#include "formats/element.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

typedef struct {
    char *target;
    const char *name; /* The end of `target`, within the folder. */
    mapping map;
    uint8_t *packed;
    size_t packed_count;
    bool replaces; /* An earlier file, which is `device` and `inode`. */
    dev_t device;
    ino_t inode;
    bool is_retired; /* Nothing takes its place. */
    bool displaced;
    bool placed;
} staged_file;

struct staging {
    workspace space;
    staged_file *files;
    int count;
    int lock; /* A descriptor of the folder, or -1. */
};

ascq_status require_disk_room(const char *folder, uint64_t bytes, ascq_error *error)
{
    const path existing = existing_part(folder);
    struct statvfs disk;
    if (statvfs(*existing.chars ? existing.chars : ".", &disk) != 0 || disk.f_blocks == 0)
        return ASCQ_OK;
    const uint64_t room = (uint64_t)disk.f_bavail * disk.f_frsize;
    if (bytes > room)
        return refuse(error, "not enough disk space: the files need %s, but %s has %s free",
                      bytes_text(bytes).chars, *folder ? folder : ".", bytes_text(room).chars);
    return ASCQ_OK;
}

static ascq_status refuse_overwrite(const char *output, const char *input, ascq_error *error)
{
    return refuse(error, "writing %s would overwrite the input %s; choose another place", output,
                  input);
}

ascq_status require_other_file(const char *output, const char *input, ascq_error *error)
{
    struct stat written;
    struct stat read;
    if (stat(file_part(output, NULL).chars, &written) == 0 && S_ISREG(written.st_mode) &&
        stat(file_part(input, NULL).chars, &read) == 0 && written.st_dev == read.st_dev &&
        written.st_ino == read.st_ino)
        return refuse_overwrite(output, input, error);
    return ASCQ_OK;
}

ascq_status require_no_document(const char *folder, const char *name, ascq_error *error)
{
    path file;
    TRY(join_path(folder, name, &file, error));
    const char *dot = strrchr(name, '.');
    if (dot && (strcasecmp(dot, ".json") == 0 || strcasecmp(dot, ".csv") == 0) &&
        access(file.chars, F_OK) == 0)
        return refuse(error, "%s is named as a case or a list, which a tensor must not replace",
                      file.chars);
    return ASCQ_OK;
}

ascq_status staging_protect(const staging *stage, const char *input, ascq_error *error)
{
    struct stat facts;
    if (stat(file_part(input, NULL).chars, &facts) != 0)
        return ASCQ_OK;
    for (int i = 0; i < stage->count; i++) {
        const staged_file *file = &stage->files[i];
        if (file->replaces && file->device == facts.st_dev && file->inode == facts.st_ino)
            return refuse_overwrite(file->target, input, error);
    }
    return ASCQ_OK;
}

ascq_status staging_open(const char *folder, uint64_t bytes, staging **stage, ascq_error *error)
{
    *stage = calloc(1, sizeof **stage);
    if (!*stage)
        return fail(error, ASCQ_NO_MEMORY, "out of memory");
    (*stage)->lock = -1;
    TRY(workspace_open(&(*stage)->space, folder, error));
    return require_disk_room(folder, bytes, error);
}

const char *staging_folder(const staging *stage)
{
    return stage->space.folder.chars;
}

const char *staging_name(const staging *stage, int index)
{
    return index < stage->count ? stage->files[index].name : NULL;
}

/* A file system without locks is still written to. */
void staging_lock(staging *stage)
{
    const char *folder = staging_folder(stage);
    stage->lock = open(*folder ? folder : ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (stage->lock >= 0)
        flock(stage->lock, LOCK_EX);
}

void staging_unlock(staging *stage)
{
    if (stage->lock >= 0)
        close(stage->lock);
    stage->lock = -1;
}

static ascq_status note_earlier_file(staged_file *file, ascq_error *error)
{
    struct stat facts;
    if (stat(file->target, &facts) != 0)
        return errno == ENOENT ? ASCQ_OK : refuse_errno(error, "write", file->target);
    if (!S_ISREG(facts.st_mode))
        return refuse(error, "cannot write %s: it is a folder, pipe or device", file->target);
    file->replaces = true;
    file->device = facts.st_dev;
    file->inode = facts.st_ino;
    return ASCQ_OK;
}

static ascq_status append_file(staging *stage, const char *name, ascq_error *error)
{
    path joined;
    TRY(join_path(stage->space.folder.chars, name, &joined, error));
    const char *target = joined.chars;
    for (int i = 0; i < stage->count; i++)
        if (strcmp(stage->files[i].target, target) == 0)
            return refuse(error, "two files are named %s, but each needs its own name", target);
    staged_file *files = reallocarray(stage->files, (size_t)stage->count + 1, sizeof *files);
    stage->files = files ? files : stage->files;
    char *copy = files ? strdup(target) : NULL;
    if (!copy)
        return fail(error, ASCQ_NO_MEMORY, "out of memory");
    files[stage->count] = (staged_file){.target = copy, .name = copy + strlen(copy) - strlen(name)};
    stage->space.file_count = ++stage->count;
    return ASCQ_OK;
}

ascq_status staging_add(staging *stage, const char *name, size_t bytes, uint8_t **data,
                        ascq_error *error)
{
    TRY(append_file(stage, name, error));
    staged_file *file = &stage->files[stage->count - 1];
    TRY(note_earlier_file(file, error));
    const int descriptor = openat(stage->space.descriptor, partial_name(stage->count - 1).chars,
                                  O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor < 0)
        return refuse_errno(error, "write", file->target);
    const ascq_status status = map_new_file(descriptor, file->target, bytes, &file->map, error);
    close(descriptor);
    *data = file->map.data;
    return status;
}

ascq_status staging_add_copy(staging *stage, const char *name, const void *data, size_t bytes,
                             ascq_error *error)
{
    uint8_t *content = NULL;
    TRY(staging_add(stage, name, bytes, &content, error));
    if (content)
        memcpy(content, data, bytes);
    return ASCQ_OK;
}

ascq_status staging_retire(staging *stage, const char *name, ascq_error *error)
{
    TRY(append_file(stage, name, error));
    stage->files[stage->count - 1].is_retired = true;
    return ASCQ_OK;
}

void staging_unpack_later(staging *stage, uint8_t *data, size_t count)
{
    stage->files[stage->count - 1].packed = data;
    stage->files[stage->count - 1].packed_count = count;
}

static void finish_file(staged_file *file)
{
    for (size_t i = file->packed_count; i-- > 0;)
        file->packed[i] = (uint8_t)load_code(file->packed, 4, i);
    unmap(&file->map);
}

typedef ascq_status commit_step(staging *stage, int index, ascq_error *error);

static ascq_status displace_earlier(staging *stage, int index, ascq_error *error)
{
    staged_file *file = &stage->files[index];
    TRY(note_earlier_file(file, error));
    file->displaced =
        renameat(AT_FDCWD, file->target, stage->space.descriptor, earlier_name(index).chars) == 0;
    return file->displaced || errno == ENOENT ? ASCQ_OK
                                              : refuse_errno(error, "replace", file->target);
}

static ascq_status place(staging *stage, int index, ascq_error *error)
{
    staged_file *file = &stage->files[index];
    if (file->is_retired)
        return ASCQ_OK;
    TRY(make_folders(folder_of(file->target).chars, error));
    file->placed =
        renameat(stage->space.descriptor, partial_name(index).chars, AT_FDCWD, file->target) == 0;
    return file->placed ? ASCQ_OK : refuse_errno(error, "write", file->target);
}

/* Takes a step on all ranks, either for case.json or for all other files. */
static ascq_status take_step(staging *stage, commit_step *step, bool for_case, team *team,
                             ascq_error *error)
{
    ascq_status status = ASCQ_OK;
    for (int i = 0; i < stage->count && status == ASCQ_OK; i++)
        if ((strcmp(base_name(stage->files[i].target), CASE_FILE_NAME) == 0) == for_case)
            status = step(stage, i, error);
    return team_agree(team, status, error);
}

/* Earlier files leave before new ones come, so that the folder never mixes two runs. */
static ascq_status swap_files(staging *stage, team *team, ascq_error *error)
{
    if (stage->count == 1 && team->size == 1)
        return team_agree(team, place(stage, 0, error), error);
    TRY(take_step(stage, displace_earlier, true, team, error));
    TRY(take_step(stage, displace_earlier, false, team, error));
    TRY(take_step(stage, place, false, team, error));
    return take_step(stage, place, true, team, error);
}

ascq_status staging_commit(staging *stage, team *team, ascq_error *error)
{
    for (int i = 0; i < stage->count; i++)
        finish_file(&stage->files[i]);
    TRY(team_agree(team, ASCQ_OK, error));
    const sigset_t before = hold_signals();
    const ascq_status status = swap_files(stage, team, error);
    for (int i = 0; i < stage->count; i++) {
        const staged_file *file = &stage->files[i];
        if (status == ASCQ_OK)
            unlinkat(stage->space.descriptor, earlier_name(i).chars, 0);
        else if (file->displaced)
            renameat(stage->space.descriptor, earlier_name(i).chars, AT_FDCWD, file->target);
        else if (file->placed)
            unlink(file->target);
    }
    if (status == ASCQ_OK)
        stage->space.existing_length = PATH_MAX;
    release_signals(&before);
    return status;
}

void staging_close(staging *stage)
{
    if (!stage)
        return;
    for (int i = 0; i < stage->count; i++) {
        unmap(&stage->files[i].map);
        free(stage->files[i].target);
    }
    workspace_close(&stage->space);
    staging_unlock(stage);
    free(stage->files);
    free(stage);
}

static ascq_status write_staged(const char *file, const void *data, size_t bytes, staging **stage,
                                ascq_error *error)
{
    team alone = team_alone();
    TRY(staging_open(folder_of(file).chars, bytes, stage, error));
    TRY(staging_add_copy(*stage, base_name(file), data, bytes, error));
    return staging_commit(*stage, &alone, error);
}

ascq_status write_whole_file(const char *file, const void *data, size_t bytes, ascq_error *error)
{
    staging *stage = NULL;
    const ascq_status status = write_staged(file, data, bytes, &stage, error);
    staging_close(stage);
    return status;
}
