/* The text of /proc and of cgroups, fdinfo, the schedulers' variables and squeue's answer. Steps:
 *
 *   file NAME   gives a file its contents, also while it is open
 *   tick US     takes a sample after so many microseconds
 *   fdinfo -    is parsed at once
 */
#include "base/clock.h"
#include "base/units.h"
#include "collect/cores.h"
#include "collect/gpu/fdinfo.h"
#include "machine.h"

static void check_fdinfo(const char *text)
{
    struct jg_drm_client client;
    if (jg_parse_fdinfo(text, &client))
        REQUIRE(jg_or(client.device_bytes, 0) >= 0 && jg_or(client.host_bytes, 0) >= 0);
}

static void check_cores(struct jg_buffer *cores)
{
    jg_cores_read(cores, &machine_plan()->resources.cpus);
    JG_EACH_ITEM (core, cores, const struct jg_core)
        REQUIRE(!(core->busy_share < 0 || core->busy_share > 1));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    JG_AUTO_BUFFER cores = {0};
    machine_boot(1000 * JG_SECOND);
    for (struct script script = script_over(data, size); script_next(&script);) {
        const char *rest;
        if ((rest = script_says(&script, "file"))) {
            machine_write(rest, &script.body);
        } else if ((rest = script_says(&script, "tick"))) {
            machine_tick(jg_parse_count(rest));
            check_cores(&cores);
        } else if (script_says(&script, "fdinfo")) {
            check_fdinfo(script.body.data);
        }
    }
    machine_halt();
    return 0;
}
