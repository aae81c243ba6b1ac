/* Stands in for `_native` in the interpreters that cannot load that. See _boot/sitecustomize.py. */
#include "portable.h"

/* A module's definition is an object too. So this fills a module that exists, and then fails, which
 * also leaves the GIL of a free-threaded build switched off. */
PyMODINIT_FUNC PyInit__native(void);
PyMODINIT_FUNC PyInit__native(void)
{
    PyObject *module = PyImport_AddModule("_jobgauge._native");
    if (module && PyModule_AddFunctions(module, jg_python_portable) == 0)
        PyErr_SetString(PyExc_ImportError, "the functions are in _jobgauge._native");
    return NULL;
}
