/* Descriptors, and the small text files of /proc and /sys. */
#pragma once

#include <dirent.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/buffer.h"

/* Closes *fd unless it is negative, and sets it to -1. Keeps errno. */
void jg_close(int *fd);
#define JG_AUTO_CLOSE __attribute__((cleanup(jg_close))) int

/* Moves a new descriptor above 2, where it would land if the caller has closed one of its
 * standard streams. Passes a negative value through. */
int jg_fd_above_stdio(int fd);

/* Closes every descriptor except these. Negative ones in the list are ignored. */
void jg_close_all_but(const int *keep, size_t count);

/* A descriptor that can be read once the process has ended; -1 before Linux 5.3. */
int jg_pidfd_open(pid_t pid);
/* Raises this process's limit on open descriptors as far as it may, and returns the limit. */
int64_t jg_raise_descriptor_limit(void);

/* Whether this process is in a PID namespace other than the host's, as in a container. */
bool jg_is_in_pid_namespace(void);
/* $JOBGAUGE_SYSROOT, or "": the prefix of /proc and /sys. */
const char *jg_sysroot(void);
/* The same for the files of processes, unless that tree has none of ours. */
const char *jg_process_root(void);

/* Opens a path for reading, close-on-exec. Returns the descriptor or -errno. */
int jg_open(const char *format, ...) JG_PRINTF(1);
/* Replaces `text` with a file that the kernel makes in one piece, such as stat or meminfo, in one
 * system call where it fits. Returns 0 or -errno; a negative `fd` is returned as it is. */
int jg_read_piece(int fd, struct jg_buffer *text);
/* The same for a file that comes a page at a time, such as maps, children or mountinfo. */
int jg_read_list(int fd, struct jg_buffer *text);
/* Opens, reads and closes a file of either kind. A pipe gives -ESPIPE. */
int jg_read_path(struct jg_buffer *text, const char *format, ...) JG_PRINTF(2);
/* The same, giving the text, or "" on failure. */
const char *jg_read_in(struct jg_buffer *text, const char *folder, const char *name);
/* Replaces `text` with up to `most` bytes of a file that a user has named, which may be a pipe or
 * endless. Returns 0 or -errno. */
int jg_read_stream(const char *path, size_t most, struct jg_buffer *text);
/* NULL, with errno, if it cannot be opened. That lists as empty. */
DIR *jg_open_folder(const char *format, ...) JG_PRINTF(1);
/* The next name that does not start with a dot, or NULL. */
const char *jg_next_name(DIR *folder);
void jg_close_folder(DIR **folder);
#define JG_AUTO_FOLDER __attribute__((cleanup(jg_close_folder))) DIR *
/* Writes everything. Returns 0 or -errno. */
int jg_write_all(int fd, const void *bytes, size_t size);
/* Makes the folders up to the last slash of a path. Returns 0 or -errno. */
int jg_make_folders_above(const char *path);

/* The number after `key` where that starts a line, or JG_UNKNOWN. The key includes its separator
 * ("Pss:", "oom "), so that it cannot match a longer one. */
int64_t jg_keyed_number(const char *text, const char *key);
/* Reads the digits at *cursor, after any blanks, and moves past them. JG_UNKNOWN if there are
 * none; INT64_MAX if they are more than that. */
int64_t jg_take_integer(const char **cursor);
