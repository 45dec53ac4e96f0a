#include "cli/files/workspace.h"

#include "cli/command.h"
#include "cli/files/staging.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static const int ending_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE, SIGXCPU};

static workspace *volatile innermost;
static pthread_t main_thread;

/* Not snprintf, which a signal handler may not call. */
static slot_name numbered(const char *prefix, int index)
{
    slot_name name = {""};
    size_t length = strlen(prefix);
    memcpy(name.chars, prefix, length);
    for (int place = 100000; place > 0; place /= 10)
        name.chars[length++] = (char)('0' + index / place % 10);
    return name;
}

slot_name partial_name(int index)
{
    return numbered("partial-", index);
}

slot_name earlier_name(int index)
{
    return numbered("earlier-", index);
}

sigset_t hold_signals(void)
{
    sigset_t held;
    sigset_t before;
    sigemptyset(&held);
    for (size_t i = 0; i < COUNT_OF(ending_signals); i++)
        sigaddset(&held, ending_signals[i]);
    pthread_sigmask(SIG_BLOCK, &held, &before);
    return before;
}

void release_signals(const sigset_t *before)
{
    pthread_sigmask(SIG_SETMASK, before, NULL);
}

static void discard(workspace *space)
{
    for (int i = 0; i < space->file_count; i++)
        unlinkat(space->descriptor, partial_name(i).chars, 0);
    if (space->descriptor >= 0)
        rmdir(space->hidden.chars);
    char *folder = space->folder.chars;
    while (strlen(folder) > space->existing_length) {
        rmdir(folder);
        char *slash = strrchr(folder, '/');
        *(slash ? slash : folder) = '\0';
    }
}

static void discard_all(void)
{
    for (workspace *space = innermost; space; space = space->outer)
        discard(space);
}

static void on_ending_signal(int number)
{
    /* Only the main thread adds files, and it may be holding signals off. */
    if (!pthread_equal(pthread_self(), main_thread)) {
        pthread_kill(main_thread, number);
        return;
    }
    discard_all();
    signal(number, SIG_DFL);
    raise(number);
}

static void on_lost_mapping(int number)
{
    static const char message[] = "ascq: a file was cut short while in use, or its disk failed\n";
    discard_all();
    if (write(STDERR_FILENO, message, sizeof message - 1) < 0)
        raise(number);
    _exit(EXIT_REFUSED);
}

void discard_stagings_on_signals(void)
{
    main_thread = pthread_self();
    struct sigaction action = {.sa_handler = on_ending_signal, .sa_flags = SA_RESTART};
    sigfillset(&action.sa_mask);
    for (size_t i = 0; i < COUNT_OF(ending_signals); i++) {
        struct sigaction inherited;
        if (sigaction(ending_signals[i], NULL, &inherited) == 0 && inherited.sa_handler != SIG_IGN)
            sigaction(ending_signals[i], &action, NULL);
    }
    action.sa_handler = on_lost_mapping;
    sigaction(SIGBUS, &action, NULL);
    signal(SIGXFSZ, SIG_IGN);
    atexit(discard_all);
}

path existing_part(const char *folder)
{
    path part = {""};
    make_path(&part, NULL, "%s", folder);
    while (*part.chars && strcmp(part.chars, "/") != 0 && access(part.chars, F_OK) != 0)
        part = folder_of(part.chars);
    return part;
}

ascq_status make_folders(const char *folder, ascq_error *error)
{
    /* Creating "new" would make "new/../x.bin" a name of an input that has been found safe. */
    const char *missing = folder + strlen(existing_part(folder).chars);
    path part;
    TRY(make_path(&part, error, "/%s/", missing));
    if (strstr(part.chars, "/../"))
        return refuse(error, "%s has \"..\" after a folder that does not exist", folder);
    for (size_t end = 0; folder[end];) {
        end += 1 + strcspn(folder + end + 1, "/");
        TRY(make_path(&part, error, "%.*s", (int)end, folder));
        if (is_folder(part.chars) || mkdir(part.chars, 0777) == 0)
            continue;
        if (errno != EEXIST)
            return refuse_errno(error, "create the folder", part.chars);
        if (!is_folder(part.chars))
            return refuse(error, "%s is a file, but a folder is needed there", part.chars);
    }
    return ASCQ_OK;
}

/* Never an earlier file: one that is still here was displaced by a run that was then killed. */
static void remove_if_abandoned(int parent, const char *name, pid_t owner)
{
    if (owner <= 0 || (owner != getpid() && (kill(owner, 0) == 0 || errno != ESRCH)))
        return;
    const int descriptor = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (descriptor < 0)
        return;
    if (flock(descriptor, LOCK_EX | LOCK_NB) == 0) {
        for (int i = 0; unlinkat(descriptor, partial_name(i).chars, 0) == 0;)
            i++;
        unlinkat(parent, name, AT_REMOVEDIR);
    }
    close(descriptor);
}

static void sweep(const char *folder, const char *prefix)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return;
    const size_t length = strlen(prefix);
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (strncmp(entry->d_name, prefix, length) == 0)
            remove_if_abandoned(dirfd(listing), entry->d_name,
                                (pid_t)strtol(entry->d_name + length, NULL, 10));
    closedir(listing);
}

/* The name has the host and the process, for a folder that several hosts share. */
static ascq_status make_hidden_folder(workspace *space, ascq_error *error)
{
    const char *folder = *space->folder.chars ? space->folder.chars : ".";
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    text prefix = {""};
    text_append(&prefix, ".ascq-unfinished@%s@", host);
    TRY(make_folders(folder, error));
    sweep(folder, prefix.chars);
    TRY(make_path(&space->hidden, error, "%s/%s%d@XXXXXX", folder, prefix.chars, (int)getpid()));
    if (!mkdtemp(space->hidden.chars))
        return refuse_errno(error, "write in the folder", folder);
    space->descriptor = open(space->hidden.chars, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (space->descriptor < 0) {
        set_errno_error(error, "write in the folder", folder);
        rmdir(space->hidden.chars);
        return ASCQ_INVALID;
    }
    flock(space->descriptor, LOCK_EX | LOCK_NB);
    return ASCQ_OK;
}

ascq_status workspace_open(workspace *space, const char *folder, ascq_error *error)
{
    *space = (workspace){.descriptor = -1, .outer = innermost};
    TRY(make_path(&space->folder, error, "%s", folder));
    space->existing_length = strlen(existing_part(folder).chars);
    const sigset_t before = hold_signals();
    innermost = space;
    const ascq_status status = make_hidden_folder(space, error);
    release_signals(&before);
    return status;
}

void workspace_close(workspace *space)
{
    const sigset_t before = hold_signals();
    discard(space);
    innermost = space->outer;
    if (space->descriptor >= 0)
        close(space->descriptor);
    release_signals(&before);
}
