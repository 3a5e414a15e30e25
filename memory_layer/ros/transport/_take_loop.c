/* An optional, compiled form of the loop around rclpy's `take_message`: see take_loop.py.
 *
 * It needs no ROS headers. It is given rcl's functions, and repeats two of rcl's structures.
 */
#define Py_LIMITED_API 0x030A0000
#include <Python.h>
#include <stdint.h>

enum { RCL_RET_OK = 0, RCL_RET_SUBSCRIPTION_TAKE_FAILED = 401 };

typedef struct { /* the beginning of rmw_serialized_message_t */
  const char *buffer;
  size_t length;
} SerializedMessage;

typedef struct { /* the beginning of rmw_message_info_t, and ample room for its other fields */
  int64_t source_timestamp;
  int64_t received_timestamp;
  uint64_t publication_sequence_number;
  uint64_t others[61];
} MessageInfo;

typedef int (*TakeFunction)(const void *, SerializedMessage *, MessageInfo *, void *);

/* Takes over the reference to `item`, which is NULL after an error. */
static int append(PyObject *list, PyObject *item) {
  int failed = item == NULL || PyList_Append(list, item) < 0;
  Py_XDECREF(item);
  return !failed;
}

static PyObject *sequence_number(uint64_t number) {
  if (number == UINT64_MAX) { /* the middleware has none */
    Py_RETURN_NONE;
  }
  return PyLong_FromUnsignedLongLong(number);
}

static PyObject *take_all(PyObject *module, PyObject *arguments) {
  unsigned long long function, subscription, scratch;
  int most;
  PyObject *contents, *sent, *received, *numbers;
  (void)module;
  if (!PyArg_ParseTuple(arguments, "KKKiOOOO", &function, &subscription, &scratch, &most,
                        &contents, &sent, &received, &numbers)) {
    return NULL;
  }
  TakeFunction take = (TakeFunction)(uintptr_t)function;
  SerializedMessage *message = (SerializedMessage *)(uintptr_t)scratch;
  for (int count = 0; count < most; count++) {
    MessageInfo info = {0};
    int status = take((const void *)(uintptr_t)subscription, message, &info, NULL);
    if (status != RCL_RET_OK) {
      return PyLong_FromLong(status == RCL_RET_SUBSCRIPTION_TAKE_FAILED ? RCL_RET_OK : status);
    }
    if (!append(contents, PyBytes_FromStringAndSize(message->buffer, message->length)) ||
        !append(sent, PyLong_FromLongLong(info.source_timestamp)) ||
        !append(received, PyLong_FromLongLong(info.received_timestamp)) ||
        !append(numbers, sequence_number(info.publication_sequence_number))) {
      return NULL;
    }
  }
  return PyLong_FromLong(RCL_RET_OK);
}

static PyMethodDef methods[] = {
    {"take_all", take_all, METH_VARARGS, "Append what is waiting to four lists. Gives rcl's status."},
    {NULL, NULL, 0, NULL},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "_take_loop", .m_methods = methods};

PyMODINIT_FUNC PyInit__take_loop(void) { return PyModule_Create(&definition); }
