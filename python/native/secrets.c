/* Masks secrets, by the recorder's rules, in what Python writes itself. _secrets.py calls these. */
#include "native.h"

#include "base/secrets.h"

static PyObject *mask(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const char *words;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(arguments, "y#", &words, &size))
        return NULL;
    JG_AUTO_BUFFER bytes = {0};
    jg_buffer_add(&bytes, words, (size_t)size);
    if (bytes.failed)
        return PyErr_NoMemory();
    jg_mask_buffer(&bytes, 0);
    return PyBytes_FromStringAndSize(jg_buffer_text(&bytes), (Py_ssize_t)bytes.size);
}

static PyObject *is_secret(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const char *name, *value;
    if (!PyArg_ParseTuple(arguments, "yy", &name, &value))
        return NULL;
    return PyBool_FromLong(jg_is_secret(name, strlen(name), value, strlen(value)));
}

PyMethodDef jg_python_secrets[] = {
    {"mask", mask, METH_VARARGS, NULL},
    {"is_secret", is_secret, METH_VARARGS, NULL},
    {0},
};
