/* The extension, on the stable ABI of Python 3.10. The GIL guards all of its state. */
#ifndef JG_NATIVE_H
#define JG_NATIVE_H

#include "portable/portable.h"

#include "marks/phases.h"

static inline void jg_release(PyObject **object)
{
    Py_XDECREF(*object);
}
#define JG_AUTO_OBJECT __attribute__((cleanup(jg_release))) PyObject *

/* text.c */

/* A name's UTF-8 without the blanks around it, as bytes. Raises for a blank one, or no text. */
PyObject *jg_name_bytes(PyObject *name, const char *of_what);
/* Adds the items of a mapping. Returns false with an exception. */
bool jg_metadata_add(char metadata[JG_METADATA_BYTES], PyObject *mapping);

/* calls.c: the calls that are open, as a chain for each thread and task. */

struct jg_python_call {
    PyObject head;
    struct jg_python_call *parent;
    const void *owner;
    PyObject *name; /* bytes */
    bool is_open;
    int64_t gpu_bytes, gpu_peak_bytes; /* at the start of a function */
    struct jg_call call;
};

bool jg_calls_prepare(void);
/* NULL with an exception. */
struct jg_python_call *jg_calls_begin(const void *owner, PyObject *name, const char *metadata,
                                      bool is_function);
/* The innermost open call of an owner in this context, or NULL. Borrowed. */
struct jg_python_call *jg_calls_find(const void *owner);
void jg_calls_end(struct jg_python_call *call);
/* How many have begun so far. */
PyObject *jg_python_count_calls(PyObject *module, PyObject *unused);
/* Sets the function that gives (bytes in use, their peak so far) on the GPU, or None. */
PyObject *jg_python_set_gpu_probe(PyObject *module, PyObject *probe);
/* The names of a call, which may be NULL, and of those around it: the outermost first. */
PyObject *jg_calls_path(const struct jg_python_call *call);

/* phase.c */
PyObject *jg_phase_type(void);
PyObject *jg_python_measured(PyObject *module, PyObject *arguments);

/* observed.c */
PyObject *jg_observed_type(void);

/* The module's functions in the files of these names. */
extern PyMethodDef jg_python_following[], jg_python_reading[], jg_python_secrets[],
    jg_python_sections[];

#endif
