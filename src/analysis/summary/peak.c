#include "analysis/summary/peak.h"

#include <stdio.h>

#include "analysis/digest/digest.h"
#include "base/units.h"

/* Libraries and interpreters keep a few MiB in shared memory, which explains nothing. */
#define NOTABLE_SHARE 0.1
#define NOTABLE_BYTES (8.0 * JG_MIB)

enum {
    MOST_OBJECTS = 256
};

static double highest(const struct jg_digest *digest, enum jg_metric metric)
{
    return jg_digest_track(digest, metric, JG_TREE)->high;
}

double jg_peak_bytes(const struct jg_digest *digest)
{
    return jg_larger(highest(digest, JG_MEMORY_PEAK), highest(digest, JG_MEMORY));
}

double jg_possible_peak_bytes(const struct jg_digest *digest)
{
    double peak = jg_peak_bytes(digest);
    return isnan(peak) ? NAN : jg_larger(highest(digest, JG_MEMORY_POSSIBLE_PEAK), peak);
}

double jg_uncounted_shm_bytes(const struct jg_digest *digest)
{
    return digest->has_peak ? 0 : jg_larger(highest(digest, JG_SHM_USED), 0);
}

double jg_most_held_bytes(const struct jg_digest *digest)
{
    return jg_larger(highest(digest, JG_MEMORY),
                     digest->has_peak ? 0 : digest->most_with_stored_bytes);
}

enum jg_peak_source jg_peak_source_find(const struct jg_digest *digest)
{
    if (!digest->has_peak)
        return JG_PEAK_FROM_RELEASE_1_0;
    for (enum jg_peak_source source = 0; source <= JG_PEAK_FROM_PROCESSES; source++) {
        if (strcmp(digest->peak.source, jg_peak_source_names[source]) == 0)
            return source;
    }
    return JG_PEAK_INFERRED;
}

void jg_peak_parts_fit(struct jg_peak_parts *parts, double peak_bytes)
{
    double left = peak_bytes >= 0 ? peak_bytes : NAN;
    for (int part = JG_PEAK_PARTS - 1; part > JG_PART_PRIVATE; part--) {
        parts->bytes[part] = isnan(left) ? NAN : jg_smaller(jg_larger(parts->bytes[part], 0), left);
        left -= parts->bytes[part];
    }
    parts->bytes[JG_PART_PRIVATE] = left;
}

struct jg_peak_parts jg_peak_parts_find(const struct jg_digest *digest)
{
    struct jg_peak_parts parts = {{
        [JG_PART_SHARED] = jg_real(digest->peak.shared_kib) * JG_KIB,
        [JG_PART_TMPFS] = jg_real(digest->peak.tmpfs_kib) * JG_KIB,
        [JG_PART_HUGE] = jg_real(digest->peak.huge_kib) * JG_KIB,
    }};
    jg_peak_parts_fit(&parts, digest->has_peak ? jg_peak_bytes(digest) : NAN);
    return parts;
}

static bool is_listed(const struct jg_buffer *objects, const struct jg_shared_object *object)
{
    JG_EACH_ITEM (other, objects, const struct jg_shared_object) {
        if (other->device == object->device && other->inode == object->inode)
            return true;
    }
    return false;
}

void jg_peak_objects_find(struct jg_buffer *objects, const struct jg_digest *digest)
{
    const char *text = jg_buffer_text(&digest->peak.objects);
    int64_t left_kib = (int64_t)jg_smaller(jg_larger(jg_peak_bytes(digest) / JG_KIB, 0), 0x1p52);
    struct jg_shared_object object;
    for (int i = 0; i < MOST_OBJECTS && jg_shared_object_get(&text, &object); i++) {
        object.counted_kib = jg_min(object.counted_kib, left_kib);
        if (object.counted_kib <= 0 || is_listed(objects, &object))
            continue;
        left_kib -= object.counted_kib;
        jg_buffer_add(objects, &object, sizeof object);
    }
}

static bool is_notable(const struct jg_peak_parts *parts, enum jg_peak_part part)
{
    double peak = 0;
    for (int i = 0; i < JG_PEAK_PARTS; i++)
        peak += parts->bytes[i];
    return part != JG_PART_PRIVATE &&
           parts->bytes[part] >= jg_larger(peak * NOTABLE_SHARE, NOTABLE_BYTES);
}

struct jg_parts_label jg_describe_peak_parts(const struct jg_peak_parts *parts)
{
    static const char *const names[JG_PEAK_PARTS] = {
        [JG_PART_SHARED] = "shared memory",
        [JG_PART_TMPFS] = "files in memory (tmpfs, memfd)",
        [JG_PART_HUGE] = "huge pages",
    };
    enum jg_peak_part notable[JG_PEAK_PARTS];
    int count = 0;
    for (enum jg_peak_part part = 0; part < JG_PEAK_PARTS; part++) {
        if (is_notable(parts, part))
            notable[count++] = part;
    }
    struct jg_parts_label label = {""};
    for (int i = 0; i < count; i++) {
        size_t used = strlen(label.text);
        const char *joint = i + 1 < count ? ", " : " and ";
        snprintf(label.text + used, sizeof label.text - used, "%s%s in %s", i > 0 ? joint : "",
                 jg_format_size(parts->bytes[notable[i]]).text, names[notable[i]]);
    }
    return label;
}
