/* What a harness may use. It is included before every file named harness.c or harness.cc. */
#pragma once
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The harness defines this, or a main of its own. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* For the oracle `state`: it fires if the property does not hold. */
void flawlab_expect(int holds, const char *property);

/* A copy on the heap of exactly `size` bytes, and one with a terminator. */
void *flawlab_bytes(const void *data, size_t size);
char *flawlab_string(const void *data, size_t size);

/* A socket from which the bytes can be read, and a stream. Both can be written to. */
int flawlab_socket(const void *data, size_t size);
struct _IO_FILE *flawlab_stream(const void *data, size_t size);

/* Memory that a caller would have kept or freed is no leak. */
void flawlab_keep(const void *memory);

#ifdef __cplusplus
}
#endif
