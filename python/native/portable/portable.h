/* The part of the extension that also works where the stable ABI of 3.10 does not: in Python 3.9
 * and in free-threaded builds. Objects differ there, so it only calls functions that 3.9 has, and
 * uses no macro that looks into an object, such as Py_DECREF or Py_RETURN_NONE. It needs no GIL. */
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <stdbool.h>

/* UTF-8 bytes for any text, with what that cannot hold, and NUL, escaped. */
PyObject *jg_text_bytes(PyObject *text);

extern PyMethodDef jg_python_portable[];
