#include "collect/stacks/layout.h"

#include <string.h>

#include "base/error.h"

enum {
    FIRST_WITH_OFFSETS = 13,
    RELEASE_CANDIDATE = 0xc,
    LARGEST_OFFSET = 1 << 20,
    /* The header of an object is so much larger without the GIL. */
    FREE_THREADED_HEADER_GAIN = 16,
    /* A string that is not ASCII has the pointer and the length of its UTF-8 form first. */
    UTF8_FORM_BYTES = 16,
};

/* Computed from each version's headers. They stay the same in all its releases. */
static const struct jg_python_layout fixed[] = {
    {9, .runtime_interpreters = 32, .interpreter_threads = 8, .gil_holder = 360,
     .thread_pthread = 176, .thread_frame = 24, .frame_caller = 24, .frame_code = 32,
     .frame_position = 104, .frame_state = 116, .frame_values = 120, .function_code = 16,
     .code_first_line = 40, .code_file = 104, .code_name = 112, .code_line_table = 120,
     .text_ascii_data = 48, .text_other_data = 72},
    {10, .runtime_interpreters = 32, .interpreter_threads = 8, .gil_holder = 360,
     .thread_pthread = 176, .thread_frame = 24, .frame_caller = 24, .frame_code = 32,
     .frame_position = 96, .frame_state = 108, .frame_values = 112, .function_code = 48,
     .code_first_line = 40, .code_file = 104, .code_name = 112, .code_line_table = 120,
     .text_ascii_data = 48, .text_other_data = 72},
    {11,
     .runtime_interpreters = 40,
     .interpreter_threads = 16,
     .gil_holder = 368,
     .thread_pthread = 152,
     .thread_native_id = 160,
     .thread_frame = 56,
     .cframe_frame = 8,
     .frame_caller = 48,
     .frame_code = 32,
     .frame_position = 56,
     .frame_state = 69,
     .frame_values = 72,
     .code_first_line = 72,
     .code_file = 112,
     .code_name = 120,
     .code_line_table = 136,
     .code_bytecode = 184,
     .text_ascii_data = 48,
     .text_other_data = 72},
    {12, .runtime_interpreters = 40, .interpreter_threads = 72, .gil_holder = 1048,
     .thread_pthread = 136, .thread_native_id = 144, .thread_frame = 56, .frame_caller = 8,
     .frame_position = 56, .frame_state = 70, .frame_function = 16, .frame_values = 72,
     .code_first_line = 68, .code_file = 112, .code_name = 120, .code_line_table = 136,
     .code_bytecode = 192, .text_ascii_data = 40, .text_other_data = 56},
    {13, .frame_function = 16},
    {14, .frame_function = 16},
};
_Static_assert(JG_COUNT(fixed) == JG_NEWEST_PYTHON - JG_OLDEST_PYTHON + 1, "a version has no row");

#define AT(member) offsetof(struct jg_python_layout, member)

/* Where _Py_DebugOffsets has each offset, in 3.13 and in 3.14; 0 if it has not. */
static const struct {
    size_t member;
    uint16_t entries[JG_NEWEST_PYTHON - FIRST_WITH_OFFSETS + 1];
} published[] = {
    {AT(runtime_interpreters), {40, 40}}, {AT(interpreter_next), {64, 64}},
    {AT(interpreter_threads), {72, 72}},  {AT(gil_holder), {144, 152}},
    {AT(thread_native_id), {200, 224}},   {AT(thread_pthread), {192, 216}},
    {AT(thread_frame), {184, 208}},       {AT(frame_caller), {232, 256}},
    {AT(frame_code), {240, 264}},         {AT(frame_position), {248, 272}},
    {AT(frame_state), {264, 288}},        {AT(frame_bytecode), {0, 304}},
    {AT(code_file), {280, 320}},          {AT(code_name), {288, 328}},
    {AT(code_line_table), {304, 344}},    {AT(code_first_line), {312, 352}},
    {AT(code_bytecode), {344, 384}},      {AT(code_bytecodes), {0, 392}},
    {AT(text_ascii_data), {560, 640}},    {AT(frame_values), {256, 280}},
};

struct jg_python_version jg_python_version_of(uint64_t hex)
{
    return (struct jg_python_version){.major = (int)(hex >> 24 & 0xff),
                                      .minor = (int)(hex >> 16 & 0xff),
                                      .is_prerelease = (hex >> 4 & 0xf) < RELEASE_CANDIDATE};
}

bool jg_python_read_version(struct jg_remote *remote, uint64_t runtime,
                            struct jg_python_version *version)
{
    struct {
        char cookie[8];
        uint64_t hex, is_free_threaded;
    } head;
    jg_remote_read(remote, runtime, &head, sizeof head);
    if (memcmp(head.cookie, "xdebugpy", sizeof head.cookie) != 0)
        return false;
    *version = jg_python_version_of(head.hex);
    version->is_free_threaded = head.is_free_threaded != 0;
    return true;
}

/* A frame's head is read as one piece, and these are then taken from it unchecked. */
static bool has_whole_frame_head(const struct jg_python_layout *layout)
{
    uint32_t end = layout->frame_values;
    uint32_t height_bytes = layout->minor == 13 ? sizeof(int32_t) : 0;
    return end <= JG_LARGEST_FRAME_HEAD && layout->frame_caller + sizeof(uint64_t) <= end &&
           layout->frame_code + sizeof(uint64_t) <= end &&
           layout->frame_function + sizeof(uint64_t) <= end &&
           layout->frame_position + sizeof(uint64_t) + height_bytes <= end &&
           layout->frame_bytecode + sizeof(int32_t) <= end && layout->frame_state < end;
}

static bool read_published(struct jg_python_layout *layout, struct jg_remote *remote,
                           uint64_t runtime)
{
    for (size_t i = 0; i < JG_COUNT(published); i++) {
        uint16_t entry = published[i].entries[layout->minor - FIRST_WITH_OFFSETS];
        uint64_t offset = entry ? jg_remote_u64(remote, runtime + entry) : 0;
        if (offset > LARGEST_OFFSET)
            return false;
        memcpy((char *)layout + published[i].member, &(uint32_t){(uint32_t)offset},
               sizeof(uint32_t));
    }
    layout->text_other_data = layout->text_ascii_data + UTF8_FORM_BYTES;
    return !remote->failed && has_whole_frame_head(layout);
}

bool jg_python_layout_find(struct jg_python_layout *layout, struct jg_python_version version,
                           struct jg_remote *remote, uint64_t runtime)
{
    if (version.major != 3 || version.minor < JG_OLDEST_PYTHON ||
        version.minor > JG_NEWEST_PYTHON || version.is_prerelease)
        return false;
    *layout = fixed[version.minor - JG_OLDEST_PYTHON];
    uint32_t gain = version.is_free_threaded ? FREE_THREADED_HEADER_GAIN : 0;
    layout->is_free_threaded = version.is_free_threaded;
    layout->thread_next = 8;
    layout->thread_interpreter = 16;
    layout->object_type = 8 + gain;
    layout->object_size = 16 + gain;
    layout->type_name = 24 + gain;
    layout->bytes_data = layout->text_state = 32 + gain;
    layout->text_kind_bit = version.is_free_threaded && version.minor >= 14 ? 8 : 2;
    return version.minor < FIRST_WITH_OFFSETS || read_published(layout, remote, runtime);
}
