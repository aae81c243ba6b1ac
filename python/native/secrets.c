/* The masker, for what Python writes itself. */
#include "native.h"

#include "base/secrets.h"

enum {
    NUL_STAND_IN = 0xff /* which UTF-8 never has; a NUL would end a word */
};

/* Any text comes back as it was, with its lone surrogates too. */
static bool add_text(struct jg_buffer *out, PyObject *text)
{
    JG_AUTO_OBJECT bytes = PyUnicode_AsEncodedString(text, "utf-8", "surrogatepass");
    const char *at = bytes ? PyBytes_AsString(bytes) : NULL;
    for (const char *end = at ? at + PyBytes_Size(bytes) : NULL; at && at <= end;
         at += strlen(at) + 1) {
        jg_buffer_add_text(out, at);
        if (at + strlen(at) < end)
            jg_buffer_add_byte(out, NUL_STAND_IN);
    }
    if (out->failed)
        PyErr_NoMemory();
    return bytes && !out->failed;
}

static PyObject *text_of(char *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        bytes[i] = (char)((unsigned char)bytes[i] == NUL_STAND_IN ? '\0' : bytes[i]);
    return PyUnicode_DecodeUTF8(bytes, (Py_ssize_t)size, "surrogatepass");
}

PyObject *jg_python_mask(PyObject *module, PyObject *text)
{
    (void)module;
    JG_AUTO_BUFFER bytes = {0};
    if (!add_text(&bytes, text))
        return NULL;
    jg_mask_buffer(&bytes, 0);
    return text_of((char *)jg_buffer_text(&bytes), bytes.size);
}

PyObject *jg_python_mask_words(PyObject *module, PyObject *words)
{
    (void)module;
    JG_AUTO_BUFFER bytes = {0};
    for (Py_ssize_t i = 0; i < PyList_Size(words); i++) {
        if (!add_text(&bytes, PyList_GetItem(words, i)))
            return NULL;
        jg_buffer_add_byte(&bytes, '\0');
    }
    if (bytes.failed || PyErr_Occurred())
        return bytes.failed ? PyErr_NoMemory() : NULL;
    jg_mask_buffer(&bytes, 0);
    JG_AUTO_OBJECT masked = PyList_New(0);
    for (size_t at = 0; masked && at < bytes.size;) {
        size_t size = strlen(bytes.data + at);
        JG_AUTO_OBJECT word = text_of(bytes.data + at, size);
        if (!word || PyList_Append(masked, word) < 0)
            return NULL;
        at += size + 1;
    }
    return Py_XNewRef(masked);
}

PyObject *jg_python_is_secret(PyObject *module, PyObject *arguments)
{
    (void)module;
    PyObject *name, *value;
    JG_AUTO_BUFFER name_bytes = {0};
    JG_AUTO_BUFFER value_bytes = {0};
    if (!PyArg_ParseTuple(arguments, "UU", &name, &value) || !add_text(&name_bytes, name) ||
        !add_text(&value_bytes, value))
        return NULL;
    return PyBool_FromLong(jg_is_secret(jg_buffer_text(&name_bytes), name_bytes.size,
                                        jg_buffer_text(&value_bytes), value_bytes.size));
}
