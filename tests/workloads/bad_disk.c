/* Sets up troubled filesystems, as root in the guest.
 *
 *   bad_disk hang FOLDER                     mounts a FUSE filesystem with one file, `file`. It
 * takes every write, and never answers a statfs bad_disk quota DEVICE UID KIB INODES     sets a
 * user's hard limits */
#include <errno.h>
#include <fcntl.h>
#include <linux/fuse.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/quota.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    LARGEST_WRITE = 64 << 10,
    FILE_NODE = 2
};

static int device;

static void reply(const struct fuse_in_header *request, int error, void *data, size_t size)
{
    struct fuse_out_header header = {(uint32_t)(sizeof header + size), -error, request->unique};
    (void)!writev(device, (struct iovec[]){{&header, sizeof header}, {data, size}}, 2);
}
#define REPLY(request, type, ...) reply(request, 0, &(type){__VA_ARGS__}, sizeof(type))

static struct fuse_attr attributes_of(uint64_t node)
{
    return (struct fuse_attr){
        .ino = node, .nlink = 1, .mode = (node == FUSE_ROOT_ID ? S_IFDIR : S_IFREG) | 0777};
}

static void answer(const struct fuse_in_header *request)
{
    const void *body = request + 1;
    if (request->opcode == FUSE_INIT)
        REPLY(request, struct fuse_init_out, FUSE_KERNEL_VERSION, FUSE_KERNEL_MINOR_VERSION,
              .max_write = LARGEST_WRITE);
    else if (request->opcode == FUSE_LOOKUP && strcmp(body, "file") == 0)
        REPLY(request, struct fuse_entry_out, FILE_NODE, .attr = attributes_of(FILE_NODE));
    else if (request->opcode == FUSE_GETATTR || request->opcode == FUSE_SETATTR)
        REPLY(request, struct fuse_attr_out, .attr = attributes_of(request->nodeid));
    else if (request->opcode == FUSE_OPEN)
        REPLY(request, struct fuse_open_out, .open_flags = FOPEN_DIRECT_IO);
    else if (request->opcode == FUSE_WRITE)
        REPLY(request, struct fuse_write_out, .size = ((const struct fuse_write_in *)body)->size);
    else if (request->opcode == FUSE_STATFS) /* Once it is read, not even SIGKILL ends the wait. */
        dprintf(STDOUT_FILENO, "statfs\n");
    else if (request->opcode != FUSE_FORGET && request->opcode != FUSE_INTERRUPT)
        reply(request, request->opcode == FUSE_LOOKUP ? ENOENT : ENOSYS, NULL, 0);
}

static int serve(const char *folder)
{
    static union {
        struct fuse_in_header header;
        char bytes[2 * LARGEST_WRITE];
    } request;
    char options[96];
    device = open("/dev/fuse", O_RDWR);
    snprintf(options, sizeof options, "fd=%d,rootmode=40000,user_id=0,group_id=0,allow_other",
             device);
    if (mount("hung", folder, "fuse", 0, options) < 0)
        return -1;
    if (fork() > 0)
        return 0;
    while (read(device, &request, sizeof request) > 0)
        answer(&request.header);
    return 0;
}

static int set_quota(char **words)
{
    struct dqblk quota = {.dqb_bhardlimit = strtoul(words[2], NULL, 10),
                          .dqb_ihardlimit = strtoul(words[3], NULL, 10),
                          .dqb_valid = QIF_LIMITS};
    return quotactl((int)((unsigned)Q_SETQUOTA << SUBCMDSHIFT | USRQUOTA), words[0],
                    (int)strtol(words[1], NULL, 10), (char *)&quota);
}

int main(int count, char **words)
{
    if (count != 3 && count != 6)
        return 2;
    int status = count == 3 ? serve(words[2]) : set_quota(words + 2);
    if (status < 0)
        perror(words[1]);
    return status < 0;
}
