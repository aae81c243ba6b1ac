/* The recorder's side of marks: a region with anything in it, and any message. Steps:
 *
 *   boot US            sets the clock, if it comes first
 *   poke AREA OFFSET   writes the body into the region
 *   send -             sends the body as a message, after the address, with the region
 *   tick US            takes a sample after so many microseconds
 *   exit -             ends the process
 */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/units.h"
#include "machine.h"

#define IN_SLOT(member) (JG_HEAD_BYTES + offsetof(struct jg_slot, member))

enum {
    REGION_BYTES = JG_HEAD_BYTES + 3 * JG_SLOT_BYTES
};

/* Most of a region is never read, and chance would seldom find the rest. */
static const size_t areas[] = {
    0,
    offsetof(struct jg_region, gauges),
    offsetof(struct jg_region, allocators),
    IN_SLOT(changes),
    IN_SLOT(rings[0]),
    IN_SLOT(rings[1]),
    IN_SLOT(totals),
};

static void poke(int region, const char *place, const struct jg_buffer *bytes)
{
    size_t area = areas[(uint64_t)jg_take_integer(&place) % JG_COUNT(areas)];
    size_t offset = (area + (uint64_t)jg_take_integer(&place)) % REGION_BYTES;
    if (offset + bytes->size <= REGION_BYTES)
        REQUIRE(pwrite(region, bytes->data, bytes->size, (off_t)offset) >= 0);
}

static void send_message(int region, const struct jg_buffer *bytes)
{
    char *address = (char *)machine_plan()->marks_address;
    struct sockaddr_un name;
    socklen_t length = jg_marks_socket_name(&name, address, "");
    JG_AUTO_CLOSE link = socket(AF_UNIX, SOCK_SEQPACKET, 0);
    REQUIRE(connect(link, (struct sockaddr *)&name, length) == 0);
    union {
        struct cmsghdr head;
        char bytes[CMSG_SPACE(sizeof region)];
    } control = {.head = {CMSG_LEN(sizeof region), SOL_SOCKET, SCM_RIGHTS}};
    memcpy(CMSG_DATA(&control.head), &region, sizeof region);
    struct iovec parts[] = {{address, JG_MARKS_ADDRESS_BYTES}, {bytes->data, bytes->size}};
    struct msghdr whole = {.msg_iov = parts,
                           .msg_iovlen = JG_COUNT(parts),
                           .msg_control = &control,
                           .msg_controllen = sizeof control};
    REQUIRE(sendmsg(link, &whole, 0) > 0);
}

static void write_text(const char *name, const char *text)
{
    machine_write(name, &(struct jg_buffer){.data = (char *)text, .size = strlen(text)});
}

static struct jg_sampler *start(int64_t now_us)
{
    machine_boot(jg_clamp(now_us, 0, INT64_C(1) << 50));
    write_text("/100/stat", "100 (job) R 99 100 100 0 -1 0 500 9 0 0 30 10 7 3 20 0 2 0 5000 0 0");
    write_text("/status", "Name:\tjob\nVmHWM:\t9000 kB\nRssAnon:\t5000 kB\nRssFile:\t900 kB\n");
    write_text("/schedstat", "123456 0 0\n");
    return machine_tick(0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    JG_AUTO_CLOSE region = memfd_create("region", MFD_ALLOW_SEALING);
    REQUIRE(ftruncate(region, REGION_BYTES) == 0 && fcntl(region, F_ADD_SEALS, F_SEAL_SHRINK) == 0);
    struct script script = script_over(data, size);
    const char *rest = script_next(&script) ? script_says(&script, "boot") : NULL;
    struct jg_sampler *sampler = start(rest ? jg_parse_count(rest) : 0);
    while (script_next(&script)) {
        if ((rest = script_says(&script, "poke"))) {
            poke(region, rest, &script.body);
        } else if (script_says(&script, "send")) {
            send_message(region, &script.body);
            jg_sampler_receive_marks(sampler);
        } else if ((rest = script_says(&script, "tick"))) {
            machine_tick(jg_parse_count(rest));
        } else if (script_says(&script, "exit")) {
            write_text("/100/stat", "");
        }
    }
    machine_halt();
    return 0;
}
