// Python.h includes this up to Python 3.9 and uses nothing from it. conda's compilers lack it.
#pragma once

#if __has_include_next(<crypt.h>)
#include_next <crypt.h>
#endif
