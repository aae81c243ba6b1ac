/* Converts Python's values to the UTF-8 names and metadata of phases and gauges. */
#include "native.h"

#include "base/json.h"

static bool is_blank(char byte)
{
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

PyObject *jg_name_bytes(PyObject *name, const char *of_what)
{
    if (!PyUnicode_Check(name)) {
        JG_AUTO_OBJECT type = PyObject_GetAttrString((PyObject *)Py_TYPE(name), "__name__");
        return type ? PyErr_Format(PyExc_TypeError, "the name of a %s must be a str, not %U",
                                   of_what, type)
                    : NULL;
    }
    JG_AUTO_OBJECT bytes = jg_text_bytes(name);
    if (!bytes)
        return NULL;
    const char *start = PyBytes_AsString(bytes), *end = start + PyBytes_Size(bytes);
    while (start < end && is_blank(*start))
        start++;
    while (start < end && is_blank(end[-1]))
        end--;
    if (start == end)
        return PyErr_Format(PyExc_ValueError, "the name of a %s must not be blank", of_what);
    return end - start == PyBytes_Size(bytes) ? Py_NewRef(bytes)
                                              : PyBytes_FromStringAndSize(start, end - start);
}

static PyObject *bytes_of(PyObject *value)
{
    JG_AUTO_OBJECT text = PyObject_Str(value);
    return text ? jg_text_bytes(text) : NULL;
}

static bool add_item(char *metadata, PyObject *key, PyObject *value)
{
    const char *word = value == Py_None    ? "null"
                       : value == Py_True  ? "true"
                       : value == Py_False ? "false"
                                           : NULL;
    JG_AUTO_OBJECT key_bytes = bytes_of(key);
    JG_AUTO_OBJECT value_bytes = key_bytes && !word ? bytes_of(value) : NULL;
    if (!key_bytes || (!word && !value_bytes))
        return false;
    const char *text = word ? word : PyBytes_AsString(value_bytes);
    jg_marks_add_metadata(metadata, PyBytes_AsString(key_bytes), text,
                          !PyUnicode_Check(value) && jg_json_is_literal(text));
    return true;
}

bool jg_metadata_add(char metadata[JG_METADATA_BYTES], PyObject *mapping)
{
    JG_AUTO_OBJECT items = PyMapping_Items(mapping);
    for (Py_ssize_t i = 0; items && i < PyList_Size(items); i++) {
        PyObject *key, *value;
        if (!PyArg_UnpackTuple(PyList_GetItem(items, i), "metadata", 2, 2, &key, &value) ||
            !add_item(metadata, key, value))
            return false;
    }
    return items != NULL;
}
